// One memory in full.

import { json } from "../api.js";
import { button, fill, h, iconButton } from "../dom.js";
import { subscribe } from "../events.js";
import * as format from "../format.js";
import { correct, pin } from "./changes.js";
import { askToForget } from "./forgetting.js";
import { kindOf } from "./kinds.js";
import { graphOf, linksOf } from "./links.js";
import { labelsOf } from "./regions.js";

const LONG_TEXT = 160;
// These have rows of their own.
const KNOWN = ["role", "session_id", "timestamp", "source", "emotions", "emotion", "topic", "tags", "tag"];

export class Detail {
  element = h("article.detail.card", { hidden: true, tabindex: -1, "aria-label": "The selected memory" });
  #id = null;
  #linked = [];
  #reading = null;

  /** `onShown(memory or null)`. */
  constructor({ onShown, onClose }) {
    Object.assign(this, { onShown, onClose });
    subscribe("edited", ({ ids }) => ids.includes(this.#id) && this.show(this.#id));
    subscribe("trimmed", ({ memory, ids }) => {
      if (!ids.includes(this.#id) || !this.element.checkVisibility()) return;
      this.#id = memory.id;
      this.#linked = [];
      location.replace(`#/memories/${memory.id}`);
    });
    subscribe("forgotten", (ids) => {
      if (ids.includes(this.#id)) this.element.checkVisibility() ? onClose() : this.show(null);
      else if (this.#linked.some((id) => ids.includes(id))) this.show(this.#id);
    });
  }

  async show(id) {
    this.#reading?.abort();
    const { signal } = (this.#reading = new AbortController());
    this.#id = id;
    this.#linked = [];
    this.element.hidden = id == null;
    if (id == null) {
      fill(this.element);
      return this.onShown(null);
    }
    this.element.inert = true; // its buttons still belong to the last memory
    let memory = null;
    try {
      memory = await json(`memories/${id}`, { signal });
      await this.#draw(memory, signal);
    } catch (error) {
      const why = error.status === 404 ? "This memory has been forgotten, or never existed." : error.message;
      if (!signal.aborted) fill(this.element, this.#header("Not available"), h("p.muted", null, why));
    }
    if (signal.aborted) return;
    this.element.inert = false;
    this.element.focus({ preventScroll: true });
    this.onShown(memory);
  }

  #header(title, when) {
    const heading = h("div", null, h("h2", null, title), when && h("small", null, format.moment(when)));
    return h("header", null, heading, iconButton("close", "Close", this.onClose));
  }

  async #draw(memory, signal) {
    const { id, pinned, superseded_by: successor } = memory;
    const { versions, related } = linksOf(memory);
    const { drawGraph } = await import("./graph.js");
    signal.throwIfAborted();
    this.#linked = [successor, ...[...versions, ...related].map((link) => link.memory.id)];
    const long = memory.text.length > LONG_TEXT;
    const body = h(
      "div.detail-body",
      null,
      h(long ? "p.full-text.long" : "p.full-text", { dir: "auto", tabindex: long ? 0 : null }, memory.text),
      h(
        "div.detail-actions",
        null,
        button("edit", "Edit", () => correct(id, body)),
        button("pin", "Pin", () => pin(id, !pinned), { "aria-pressed": pinned, title: "A pinned memory is permanent" }),
        button("forget", "Forget", () => askToForget(id, body)),
      ),
    );
    const size = { width: this.element.clientWidth - 32, height: 90 + 25 * Math.min(related.length, 5), selected: id };
    fill(
      this.element,
      this.#header(kindOf(memory).title, memory.timestamp),
      successor && replaced(id, successor),
      h("div", null, body),
      facts(memory),
      versions.length > 0 && [
        h("h3", null, "Earlier versions"),
        list(versions, (link) => format.date(link.memory.timestamp)),
      ],
      related.length > 0 && [
        h("h3", null, "Related"),
        drawGraph(graphOf([memory]), size),
        list(related, (link) => [format.percent(link.weight), link.reason].filter(Boolean).join(" · ")),
      ],
    );
  }
}

function replaced(id, successor) {
  if (successor === id) return h("p.newer", null, "Replaced by a memory that has since been forgotten.");
  return h("a.newer", { href: `#/memories/${successor}` }, "Replaced by a newer memory. Open it");
}

function facts(memory) {
  const { emotion, topic, tag } = labelsOf(memory);
  const others = Object.entries(memory.metadata).filter(([name]) => !KNOWN.includes(name));
  const rows = [
    ["Topic", topic.join(", ")],
    ["Emotion", emotion.join(", ")],
    ["Tags", tag.join(", ")],
    ["Source", memory.source],
    ["Durability", memory.durability],
    ["Compression loss", memory.mse_loss ? memory.mse_loss.toPrecision(3) : "not compressed"],
    ["Conversation", memory.session_id],
    ...others.map(([name, value]) => [format.capital(name), typeof value === "string" ? value : JSON.stringify(value)]),
  ];
  const row = ([name, value]) => value && [h("dt", null, name), h("dd", null, format.clipped(value, 500))];
  return h("dl", null, rows.map(row));
}

function list(links, note) {
  const text = ({ memory }) => h("span.memory-text", { dir: "auto" }, format.clipped(memory.text, 200));
  const row = (link) =>
    h("li", null, h("a", { href: `#/memories/${link.memory.id}` }, text(link), h("small", null, note(link))));
  return h("ul.linked", null, links.map(row));
}
