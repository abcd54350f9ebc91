// The brain and its legend. The legend does all that the picture does, for keyboards and where there is no WebGL.

import { h } from "../dom.js";
import { REGIONS } from "./regions.js";

const EXPLAINED = "The regions are a metaphor, not anatomy: they follow each memory's emotions, topic and kind.";

export class Brain {
  #lit = [];
  #light = () => {};
  #caption = h("p.brain-caption");

  constructor(onPick) {
    const label = "A brain. Arrow keys turn it, and the buttons below pick its regions.";
    const canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": label });
    this.buttons = REGIONS.map((region) => {
      const title = region.filters.flatMap(Object.values).join(", ");
      return h(
        "button.region",
        { title, style: { "--colour": region.colour }, onclick: () => onPick(region) },
        region.name,
      );
    });
    const legend = h("div.regions", { role: "group", "aria-label": "Filter by region" }, this.buttons);
    this.element = h("div.brain.card", null, this.#caption, canvas, legend, h("small", null, EXPLAINED));
    this.canvas = canvas;
    this.onPick = onPick;
  }

  /** The library is large, so it is fetched only once the picture is on the screen. */
  start() {
    const observer = new IntersectionObserver(async (entries) => {
      if (!entries.at(-1).isIntersecting) return;
      observer.disconnect();
      try {
        this.#light = (await import("./brain-scene.js")).brainScene(this.canvas, this.onPick);
        this.#light(this.#lit);
        this.canvas.classList.add("ready");
      } catch {
        this.canvas.replaceWith(
          h("small.no-picture", null, "This browser cannot draw the brain. Its regions still work."),
        );
      }
    });
    observer.observe(this.canvas);
    this.start = () => {};
  }

  show({ lit, why, chosen }) {
    this.#caption.textContent = why;
    REGIONS.forEach((region, at) => {
      this.buttons[at].classList.toggle("lit", lit.includes(region));
      this.buttons[at].ariaPressed = region === chosen;
    });
    if (lit.length !== this.#lit.length || lit.some((region) => !this.#lit.includes(region))) this.#light(lit);
    this.#lit = lit;
  }
}
