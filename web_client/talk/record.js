// Whether the conversation is off the record. The button, the voice and the server can each change that.

import { publish } from "../events.js";
import { tab } from "../storage.js";

export class Record {
  #unanswered = 0; // `session.update`s: until they are answered, what the server says is out of date

  /** `update(session)` sends a `session.update`. */
  constructor(update) {
    this.update = update;
  }

  get off() {
    return tab.get("offRecord");
  }

  toggle() {
    this.#set(!this.off);
    this.update({ clarion: { off_record: this.off } });
  }

  /** Any `session.update` has been sent. */
  asked() {
    this.#unanswered++;
  }

  receive(event) {
    switch (event.type) {
      case "session.created":
        this.#unanswered = 0;
        // The button may have been pressed while the socket was opening. Joining never goes back on the record.
        if (this.off && !event.session.clarion.off_record) this.update({ clarion: { off_record: true } });
        return this.#heard(event.session.clarion.off_record);
      case "session.updated":
        this.#unanswered--;
        tab.set("deep", event.session.clarion.deep);
        return this.#heard(event.session.clarion.off_record);
      case "clarion.off_record":
        return this.#heard(event.off_record);
      case "error":
        if (event.error.event_id === "session.update") this.#unanswered--;
    }
  }

  #heard(off) {
    if (!this.#unanswered) this.#set(off);
  }

  #set(off) {
    tab.set("offRecord", off);
    publish("record", off);
  }
}
