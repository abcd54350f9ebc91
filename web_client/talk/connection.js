// The Realtime socket. It comes back by itself, to the same conversation.

import { address, ready } from "../api.js";
import { timezone } from "../format.js";
import { dismiss, notify } from "../notices.js";
import { preferences, tab } from "../storage.js";

const RETRY_MS = [250, 500, 1000, 2000, 3000];
const BACKLOG_BYTES = 2 ** 20; // about 15 s of audio: a link that is so far behind is as good as lost
const LOST = [
  "The connection was lost.",
  "Reconnecting, and the conversation will go on. Is the server still running?",
];
const FULL = ["Clarion is busy.", "It has as many callers as it can take. This page will join when one leaves."];

export class Connection {
  open = false;
  #socket = null;
  #failures = 0;

  /** `onEvent(event, when it arrived)`, `onClosed()`. */
  constructor({ onEvent, onClosed }) {
    Object.assign(this, { onEvent, onClosed });
  }

  async connect() {
    try {
      await ready(); // a socket cannot say why it was refused, and a request can
    } catch (error) {
      return this.#retry(error.status ? ["Clarion refused the connection.", error.message] : LOST);
    }
    const query = { conversation_id: tab.get("conversation"), off_record: tab.get("offRecord") };
    const url = address("v1/realtime", { events: true, timezone, ...query });
    url.protocol = url.protocol.replace("http", "ws");
    const key = preferences.get("key");
    const socket = new WebSocket(url, key ? ["realtime", `openai-insecure-api-key.${key}`] : ["realtime"]);
    let reason = LOST;
    socket.onmessage = ({ data, timeStamp }) => {
      const event = JSON.parse(data);
      if (event.type === "session.created") this.#opened();
      if (this.open) this.onEvent(event, timeStamp);
      else if (event.error?.code === "server_full") reason = FULL;
      else if (event.error) reason = ["Clarion refused the connection.", event.error.message];
    };
    socket.onclose = () => this.#retry(reason);
    this.#socket = socket;
  }

  /** Events sent while there is no connection are dropped. */
  send(type, fields) {
    if (!this.open) return;
    if (this.#socket.bufferedAmount > BACKLOG_BYTES) this.#retry(LOST);
    else this.#socket.send(JSON.stringify({ type, event_id: type, ...fields }));
  }

  #opened() {
    this.open = true;
    this.#failures = 0;
    dismiss("connection");
  }

  #retry(reason) {
    if (this.#socket) {
      this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
    }
    this.open = false;
    notify("connection", ...reason, { waiting: true });
    this.onClosed();
    setTimeout(() => this.connect(), RETRY_MS[this.#failures++] ?? RETRY_MS.at(-1));
  }
}
