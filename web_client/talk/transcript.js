// The conversation as captions.

import { h } from "../dom.js";
import { publish } from "../events.js";
import { tab } from "../storage.js";
import { Reply } from "./reply.js";

const MOST_LINES = 400;
const NEAR_END_PX = 80;
const LATE_MS = 2000;
// What became of a line. One that is kept, or is about to be, needs no note.
const NOTES = { unkept: "Not kept", late: "Not saved yet", dropped: "Not sent" };

const partsOf = ({ content = [] }) => content.map((part) => part.text ?? part.transcript ?? "");
const isSpoken = ({ content }) => content[0].type === "input_audio";
const textOf = (item) => partsOf(item).join(" ");

export class Transcript {
  lines = h("ol.lines", { "aria-label": "Conversation" });
  #fates = new Map(); // by item id; the server may tell of a line before it is drawn
  #replies = new Map();
  #following = true;

  /** `welcome` is shown while there are no lines. */
  constructor(welcome) {
    const onscroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      this.#following = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    };
    this.element = h(
      "div.transcript",
      { onscroll, tabindex: 0, role: "region", "aria-label": "Captions" },
      this.lines,
      welcome,
    );
    const observer = new ResizeObserver(() => this.#following && this.#toEnd());
    observer.observe(this.lines);
    observer.observe(this.element);
  }

  clear() {
    this.lines.replaceChildren();
    this.#fates.clear();
    this.#replies.clear();
  }

  receive(event) {
    const reply = this.#replies.get(event.response_id ?? event.response?.id ?? event.trace?.id);
    switch (event.type) {
      case "clarion.history":
        // After a reconnect the page already has these lines, with more about each.
        if (!this.lines.children.length) event.items.forEach((item) => this.#restore(item));
        for (const { id } of event.items) this.#mark(id, "kept");
        break;
      case "clarion.kept":
        for (const id of event.item_ids) this.#mark(id, event.kept ? "kept" : "unkept");
        break;
      case "typed":
        if (event.offRecord) this.#mark(event.id, "unkept");
        this.#user(event.id, event.text);
        setTimeout(() => this.#fates.has(event.id) || this.#mark(event.id, "late"), LATE_MS);
        break;
      case "dropped":
        this.#mark(event.id, "dropped");
        break;
      case "clarion.transcript.partial":
        if (event.text) this.#user(event.item_id, event.text).classList.add("partial");
        break;
      case "conversation.item.added":
        if (event.item.role !== "user" || !textOf(event.item)) break;
        // A spoken line that gets no reply, such as "Stop", gets no word from the server either.
        if (tab.get("offRecord") && isSpoken(event.item)) this.#mark(event.item.id, "unkept");
        this.#user(event.item.id, textOf(event.item));
        break;
      case "response.output_item.added":
        if (reply && event.item.type === "message") this.#name(reply.element, event.item.id);
        break;
      case "response.created":
        this.#replies.set(event.response.id, this.#reply());
        break;
      case "response.output_audio_transcript.delta":
      case "response.output_text.delta":
        reply?.say(event.delta, event.clarion_source);
        break;
      case "clarion.recalled":
        reply?.recall(event.memories);
        publish("recalled", event.memories);
        break;
      case "clarion.deep_failed":
        reply?.warn(`The deep model failed: ${event.message} Try again, or pick another in Settings.`);
        break;
      case "response.done":
        reply?.end(event.response, event.response.output.flatMap(partsOf).join(" "));
        break;
      case "clarion.trace":
        reply?.time(event.trace);
        this.#replies.delete(event.trace.id);
        publish("traced", event.trace);
        break;
      case "closed":
        for (const each of this.#replies.values()) each.cutOff("Connection lost");
      // falls through
      case "input_audio_buffer.speech_stopped":
      case "input_audio_buffer.cleared":
        // If it was more than a noise, its item follows at once.
        for (const line of this.lines.querySelectorAll(".partial")) line.remove();
    }
  }

  #restore(item) {
    if (item.type !== "message" || !textOf(item)) return;
    if (item.role === "user") this.#user(item.id, textOf(item));
    if (item.role === "assistant") this.#reply().restore(textOf(item));
  }

  #line(id) {
    return [...this.lines.children].findLast((line) => line.dataset.item === id);
  }

  #name(line, id) {
    line.dataset.item = id;
    if (this.#fates.has(id)) this.#mark(id, this.#fates.get(id));
  }

  #mark(id, fate) {
    this.#fates.set(id, fate);
    const line = this.#line(id);
    if (!line) return;
    line.dataset.fate = fate;
    line.querySelector(".fate").textContent = NOTES[fate] ?? "";
  }

  #user(id, text) {
    const words = h("p", { dir: "auto" }, text);
    const line = h("li.line.user", null, h("span.unseen", null, "You: "), words, h("small.fate"));
    if (this.#line(id)) this.#line(id).replaceWith(line);
    else this.#append(line);
    this.#name(line, id);
    this.#following = true;
    return line;
  }

  #reply() {
    const reply = new Reply();
    this.#append(reply.element);
    return reply;
  }

  #append(line) {
    this.lines.append(line);
    if (this.lines.children.length <= MOST_LINES) return;
    this.#fates.delete(this.lines.firstChild.dataset.item);
    this.lines.firstChild.remove();
  }

  #toEnd() {
    if (this.lines.children.length) this.element.scrollTop = this.element.scrollHeight;
  }
}
