// The graph of the latest memories that fit the filters, and what they lead to.

import { fill, h } from "../dom.js";
import { overview } from "./links.js";

const PX_EACH = 22000; // of the picture, for each memory that it starts from
const MOST = 24;

export class Connections {
  element = h("div.connections.card");
  #reading = null;
  #graph = null;
  #selected = null;

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  async load(memories, empty) {
    this.#reading?.abort();
    const { signal } = (this.#reading = new AbortController());
    this.#graph = null;
    if (!memories.length) return fill(this.element, empty());
    fill(this.element, h("div.empty", null, h("p", null, "Following the links…")));
    const room = Math.ceil((this.element.clientWidth * this.element.clientHeight) / PX_EACH);
    try {
      const loading = [import("./graph.js"), overview(memories.slice(0, Math.min(room, MOST)), signal)];
      const [{ drawGraph }, graph] = await Promise.all(loading);
      signal.throwIfAborted();
      this.#graph = (options) => drawGraph(graph, options);
      this.#draw();
    } catch (error) {
      if (!signal.aborted) fill(this.element, h("div.empty", { role: "alert" }, h("p", null, error.message)));
    }
  }

  select(id) {
    this.#selected = id;
    for (const dot of this.element.querySelectorAll(".graph a")) {
      dot.setAttribute("aria-current", dot.getAttribute("href") === `#/memories/${id}`);
    }
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.#graph || !width) return;
    const caption = h("small", null, "The latest memories and their closest links.");
    fill(this.element, this.#graph({ width, height: height - 48, selected: this.#selected }), caption);
  }
}
