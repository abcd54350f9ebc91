// The memories under a reply, each of which can be corrected or forgotten in place.

import { fill, h, iconButton } from "../dom.js";
import { subscribe } from "../events.js";
import * as format from "../format.js";
import { correct } from "../memories/changes.js";
import { askToForget } from "../memories/forgetting.js";

const SHOWN = 2;
const shown = new WeakMap();

export function recalledList(memories) {
  const list = (some) =>
    h(
      "ul.recalled",
      { "aria-label": "Memories used" },
      some.map((memory) => row(memory)),
    );
  const rest = memories.slice(SHOWN);
  const more = h("summary", null, format.count(rest.length, "more memory", "more memories"));
  return [list(memories.slice(0, SHOWN)), rest.length > 0 && h("details.more", null, more, list(rest))];
}

function row(memory, element = h("li", { tabindex: -1 })) {
  shown.set(element, memory);
  const about = memory.corrected ? "corrected" : memory.score != null && `${format.percent(memory.score)} match`;
  const content = h(
    "div.memory-row",
    null,
    h(
      "a",
      { href: `#/memories/${memory.id}` },
      h("span.memory-text", { dir: "auto" }, format.clipped(memory.text, 300)),
      h("small", null, format.date(memory.timestamp), about && ` · ${about}`),
    ),
    iconButton("edit", "Correct this memory", () => correct(memory.id, content)),
    iconButton("forget", "Forget this memory", () => askToForget(memory.id, content)),
  );
  return fill(element, content);
}

function* rowsOf(ids) {
  for (const element of document.querySelectorAll(".recalled > li")) {
    if (ids.includes(shown.get(element).id)) yield element;
  }
}

subscribe("edited", ({ memory, ids }) => {
  for (const element of rowsOf(ids)) {
    if (shown.get(element).text !== memory.text) row({ ...memory, corrected: true }, element);
  }
});

subscribe("trimmed", ({ memory, ids }) => {
  for (const element of rowsOf(ids)) row(memory, element);
});

subscribe("forgotten", (ids) => {
  for (const element of rowsOf(ids)) fill(element, h("p.gone", null, "Forgotten"));
});
