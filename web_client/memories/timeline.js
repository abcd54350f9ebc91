// Memories by day. More are read as the end comes near, and days out of sight are not laid out.

import { arrowKeys } from "../arrows.js";
import { fill, h, icon } from "../dom.js";
import { subscribe } from "../events.js";
import * as format from "../format.js";
import { Feed } from "./feed.js";
import { kindOf } from "./kinds.js";
import { colourOf, labelsOf } from "./regions.js";

const BLOCK = 100; // rows, so that one busy day is not one enormous box

export class Timeline {
  #days = h("div");
  #tabStop = arrowKeys(this.#days);
  #end = h("div.timeline-end");
  #rows = new Map();
  #feed = new Feed([]);
  #reading = null;
  #last = null;
  #selected = null;

  /** `empty()` gives what to show when nothing fits. */
  constructor(empty) {
    this.empty = empty;
    this.element = h("div.timeline", null, this.#days, this.#end);
    const watch = (entries) => entries.at(-1).isIntersecting && this.#more();
    this.observer = new IntersectionObserver(watch, { root: this.element, rootMargin: "1500px" });
    subscribe(
      "edited",
      ({ memory }) => this.#rows.has(memory.id) && this.#draw(memory, this.#rows.get(memory.id).link),
    );
    subscribe("trimmed", ({ memory, ids }) => this.#replace(ids, memory));
    subscribe("forgotten", (ids) => this.#remove(ids));
  }

  get memories() {
    return Array.from(this.#rows.values(), (row) => row.memory);
  }

  /** The old rows stay until the new ones are here. Resolves to how many fit, or to null if it did not finish. */
  async load(queries) {
    this.#reading?.abort();
    this.#reading = null;
    const feed = (this.#feed = new Feed(queries));
    return (await this.#read(true)) ? feed.total : null;
  }

  select(id) {
    this.#rows.get(this.#selected)?.link.removeAttribute("aria-current");
    this.#rows.get(id)?.link.setAttribute("aria-current", "true");
    if (id == null && this.#selected != null) {
      (this.#rows.get(this.#selected)?.link ?? this.#tabStop())?.focus({ preventScroll: true });
    }
    this.#selected = id;
  }

  #more() {
    if (!this.#reading && !this.#feed.finished) this.#read(false);
  }

  async #read(afresh) {
    const { signal } = (this.#reading = new AbortController());
    this.element.ariaBusy = true;
    this.observer.disconnect();
    try {
      const memories = await this.#feed.next(signal);
      signal.throwIfAborted();
      if (afresh) this.#clear();
      for (const memory of memories) this.#add(memory);
      fill(this.#end, !this.#rows.size && this.empty());
      this.observer.observe(this.#end);
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      if (afresh) this.#clear();
      const retry = h("button", { onclick: () => this.#read(afresh) }, "Try again");
      fill(this.#end, h("div.empty", { role: "alert" }, h("p", null, error.message), retry));
    } finally {
      if (!signal.aborted) [this.#reading, this.element.ariaBusy] = [null, false];
    }
  }

  #clear() {
    this.#days.replaceChildren();
    this.#rows.clear();
    this.#last = null;
    this.element.scrollTop = 0;
  }

  #add(memory) {
    if (this.#rows.has(memory.id)) return;
    const day = format.day(memory.timestamp);
    const last = this.#last?.item.isConnected ? this.#last : null;
    const link = h("a.entry", { href: `#/memories/${memory.id}`, tabindex: -1 });
    const item = h("li", null, this.#draw(memory, link));
    if (memory.id === this.#selected) link.ariaCurrent = true;
    if (last?.day !== day) {
      this.#days.append(h("div.day", null, h("h2", null, day), h("ul.card", null, item)));
    } else if (answers(last.memory, memory)) {
      for (let piece = last.item; piece; piece = piece.nextSibling) piece.classList.add("answer");
      last.item.before(item); // newest first, but a question still comes before its answer
    } else if (continues(last.memory, memory)) {
      last.item.before(item);
    } else if (this.#days.lastChild.lastChild.children.length >= BLOCK) {
      this.#days.append(h("div.day", null, h("ul.card", null, item)));
    } else {
      this.#days.lastChild.lastChild.append(item);
    }
    this.#last = { day, memory, item };
  }

  #draw(memory, link) {
    this.#rows.set(memory.id, { memory, link });
    const { emotion, topic } = labelsOf(memory);
    const speaker = String(memory.metadata.speaker ?? kindOf(memory).label);
    const about = [speaker, ...topic, ...emotion.filter((name) => name !== "neutral")].filter(Boolean);
    link.style.setProperty("--colour", colourOf(memory));
    link.classList.toggle("replaced", Boolean(memory.superseded_by));
    return fill(
      link,
      h("span.memory-text", { dir: "auto" }, format.clipped(memory.text, 400)),
      h(
        "small",
        null,
        h("span", null, format.clipped([format.time(memory.timestamp), ...about].join(" · "), 90)),
        memory.pinned && h("span.pinned", null, icon("pin"), "Pinned"),
        memory.superseded_by && h("span.tag", null, "Replaced"),
      ),
    );
  }

  #replace(ids, memory) {
    const old = ids.find((id) => this.#rows.has(id));
    if (old == null) return;
    this.#draw(memory, this.#rows.get(old).link).href = `#/memories/${memory.id}`;
    this.#rows.delete(old);
  }

  #remove(ids) {
    this.#feed.forget(ids);
    for (const id of ids) {
      const item = this.#rows.get(id)?.link.parentElement;
      (item?.matches(":only-child") ? item.closest(".day") : item)?.remove();
      this.#rows.delete(id);
    }
    if (!this.#rows.size) fill(this.#end, this.empty());
  }
}

const together = (a, b) => a.session_id && a.session_id === b.session_id;
const answers = (reply, said) => together(reply, said) && reply.role === "assistant" && said.role === "user";
/** A long message is imported in pieces. */
const continues = (a, b) => together(a, b) && a.role === b.role && a.timestamp === b.timestamp;
