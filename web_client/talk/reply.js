// One reply: its words by who wrote them, the memories behind it, and how long it took.

import { fill, h, icon } from "../dom.js";
import { duration } from "../format.js";
import { announce } from "../notices.js";
import { latency } from "../traces/stages.js";
import { recalledList } from "./recalled.js";

const SOURCES = { first: "First response", deep: "Deep answer", fallback: "Local model" };

export class Reply {
  #words = h("div.words");
  #memories = h("div");
  #footer = h("footer");
  #aloud = true;
  element = h(
    "li.line.reply.busy",
    null,
    h("span.unseen", null, "Clarion: "),
    this.#words,
    h("small.fate"),
    this.#memories,
    this.#footer,
  );

  say(text, source) {
    if (this.#words.lastChild?.dataset.source !== source) {
      const label = h("span.source", null, SOURCES[source]);
      this.#words.append(h("div.part", { "data-source": source }, label, h("p", { dir: "auto" })));
    }
    this.#words.lastChild.lastChild.append(text);
  }

  restore(text) {
    this.say(text, "stored");
    this.element.classList.remove("busy");
  }

  recall(memories) {
    fill(this.#memories, memories.length > 0 && recalledList(memories));
  }

  warn(text) {
    this.#words.after(h("p.problem", { role: "alert" }, text));
  }

  /** `heard` is as much of the text as was played. */
  end({ status, status_details, output_modalities }, heard) {
    if (status === "failed") this.warn(`${status_details.error.message} Please try again.`);
    if (status === "cancelled") {
      this.#keep(heard.length);
      this.cutOff("Interrupted");
    }
    this.element.classList.remove("busy");
    this.#aloud = output_modalities.includes("audio");
    if (!this.#aloud) announce(heard); // a screen reader must not talk over the voice
  }

  cutOff(why) {
    if (!this.element.classList.contains("busy")) return;
    this.element.classList.remove("busy");
    if (this.#words.children.length) this.#footer.append(h("span.tag", null, why));
    else this.element.remove();
  }

  time(trace) {
    const ms = latency(trace);
    if (ms == null) return;
    const label = `${duration(ms)} to first ${this.#aloud ? "sound" : "word"}`;
    this.#footer.prepend(h("a.latency", { href: `#/traces/${trace.id}` }, icon("clock"), label));
  }

  #keep(length) {
    for (const words of this.#words.querySelectorAll("p")) {
      const text = words.textContent;
      words.textContent = text.slice(0, Math.max(length, 0));
      length -= text.length;
      if (!words.textContent.trim()) words.parentElement.remove();
    }
  }
}
