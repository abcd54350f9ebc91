// Typed messages, held until the server says what became of them, and sent again after a lost connection or a reload.

import { newId, tab } from "../storage.js";

export class Outbox {
  #messages = tab.get("outbox");
  #sent = new Set();
  #joined = false;

  /** `deliver({id, text, offRecord})` sends one, and `onDropped(id)` tells of one that will not be sent again. */
  constructor({ deliver, onDropped }) {
    Object.assign(this, { deliver, onDropped });
  }

  add(text) {
    this.#hold([...this.#messages, { id: newId("typed"), text, offRecord: tab.get("offRecord") }]);
    this.#flush();
  }

  receive(event) {
    switch (event.type) {
      case "clarion.kept":
        return this.#release(event.item_ids);
      case "conversation.item.added":
        // One that is off the record has nothing more to wait for.
        return this.#hold(this.#messages.filter(({ id, offRecord }) => !(offRecord && id === event.item.id)));
      case "clarion.history":
        this.#release(event.items.map(({ id }) => id));
        this.#joined = true;
        return this.#flush();
      case "closed":
        this.#joined = false;
        this.#sent.clear();
    }
  }

  #flush() {
    for (const message of this.#messages) {
      if (!this.#joined || this.#sent.has(message.id)) continue;
      if (message.offRecord && !tab.get("offRecord")) {
        this.#release([message.id]); // the server would keep it now
        this.onDropped(message.id);
      } else {
        this.#sent.add(message.id);
        this.deliver(message);
      }
    }
  }

  #release(ids) {
    this.#hold(this.#messages.filter(({ id }) => !ids.includes(id)));
  }

  /** The browser may write a tab's storage to disk, so nothing off the record goes there. */
  #hold(messages) {
    this.#messages = messages;
    tab.set(
      "outbox",
      messages.filter(({ offRecord }) => !offRecord),
    );
  }
}
