// The search box and the filters.

import { json } from "../api.js";
import { fill, h, icon, setOptions } from "../dom.js";
import { capital, clipped, number } from "../format.js";

const FACETS = ["emotion", "topic", "source"];
const TYPING_MS = 200;

export class Filters {
  region = null;
  #typing = null;
  #chip = h("span");

  constructor(onChange) {
    this.onChange = onChange;
    const oninput = ({ target }) => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(onChange, target.tagName === "INPUT" ? TYPING_MS : 0);
    };
    const search = { type: "search", name: "search", placeholder: "Search", "aria-label": "Search", maxlength: 1000 };
    this.element = h(
      "form.filters",
      { role: "search", oninput, onsubmit: (event) => event.preventDefault() },
      h("div.search", null, icon("search"), h("input", search)),
      FACETS.map((name) => setOptions(h("select", { name, "aria-label": capital(name) }), [["", capital(name)]])),
      h("label.until", null, "Up to", h("input", { type: "date", name: "until", max: "9000-01-01" })),
      this.#chip,
    );
  }

  get #chosen() {
    return Object.fromEntries([...new FormData(this.element)].filter(([, value]) => value.trim()));
  }

  get active() {
    return Boolean(this.region) || Object.keys(this.#chosen).length > 0;
  }

  /** The alternatives that a memory may fit. */
  get queries() {
    const chosen = this.#chosen;
    const agrees = (filter) => Object.entries(filter).every(([name, value]) => (chosen[name] ?? value) === value);
    return (this.region?.filters ?? [{}]).filter(agrees).map((filter) => ({ ...chosen, ...filter }));
  }

  setRegion(region) {
    this.region = region;
    const onclick = () => {
      this.element.search.focus();
      this.setRegion(null);
    };
    const attributes = region && { type: "button", "aria-label": `Remove the ${region.name} filter`, onclick };
    fill(
      this.#chip,
      region &&
        h("button.region.lit", { ...attributes, style: { "--colour": region.colour } }, region.name, icon("close")),
    );
    this.onChange();
  }

  clear() {
    for (const field of this.element.querySelectorAll("input, select")) field.value = "";
    this.setRegion(null);
  }

  async refresh() {
    const facets = await json("memories/facets");
    for (const name of FACETS) {
      const select = this.element[name];
      const counts = { ...(select.value && { [select.value]: 0 }), ...facets[name] };
      const label = (value) => (name === "source" ? clipped(value.split("/").at(-1) || value, 40) : capital(value));
      const choices = Object.entries(counts).map(([value, count]) => [value, `${label(value)} (${number(count)})`]);
      setOptions(select, [["", capital(name)], ...choices], select.value);
    }
  }
}
