// The Realtime socket. It comes back by itself, to the same conversation.

import { key, signIn } from "../account.js";
import { address, ready } from "../api.js";
import { timezone } from "../format.js";
import { dismiss, notify } from "../notices.js";
import { tab } from "../storage.js";

const RETRY_MS = [250, 500, 1000, 2000, 3000];
const BACKLOG_BYTES = 2 ** 20; // about 15 s of audio: a link that is so far behind is as good as lost
const ANSWERED = ["conversation.item.create", "input_audio_buffer.commit", "session.update"];
const SILENCE_MS = { worrying: 4000, fatal: 30_000 };
const SILENT = ["Clarion is not answering.", "What you type is held here until it is saved."];
const LOST = [
  "The connection was lost.",
  "Reconnecting, and the conversation will go on. Is the server still running?",
];
const FULL = ["Clarion is busy.", "It has as many callers as it can take. This page will join when one leaves."];

export class Connection {
  open = false;
  #socket = null;
  #failures = 0;
  #alarms = null;
  #closed = false;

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
    if (this.#closed) return;
    const query = { conversation_id: tab.get("conversation"), off_record: tab.get("offRecord") };
    const url = address("v1/realtime", { events: true, timezone, sign_in: signIn, ...query });
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url, key ? ["realtime", `openai-insecure-api-key.${key}`] : ["realtime"]);
    let reason = LOST;
    socket.onmessage = ({ data, timeStamp }) => {
      const event = JSON.parse(data);
      this.#stopWaiting();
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
    if (this.#socket.bufferedAmount > BACKLOG_BYTES) return this.#retry(LOST);
    this.#socket.send(JSON.stringify({ type, event_id: type, ...fields }));
    if (ANSWERED.includes(type)) this.#awaitAnswer();
  }

  /** For good. */
  close() {
    this.#closed = true;
    this.#drop();
  }

  /** A server that hangs, or a link that has died, leaves the socket looking open. */
  #awaitAnswer() {
    this.#alarms ??= [
      setTimeout(() => notify("silence", ...SILENT, { waiting: true }), SILENCE_MS.worrying),
      setTimeout(() => this.#retry(LOST), SILENCE_MS.fatal),
    ];
  }

  #stopWaiting() {
    this.#alarms?.forEach(clearTimeout);
    this.#alarms = null;
    dismiss("silence");
  }

  #opened() {
    this.open = true;
    this.#failures = 0;
    dismiss("connection");
  }

  #drop() {
    this.#stopWaiting();
    if (this.#socket) {
      this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
    }
    this.open = false;
  }

  #retry(reason) {
    this.#drop();
    notify("connection", ...reason, { waiting: true });
    this.onClosed();
    setTimeout(() => this.connect(), RETRY_MS[this.#failures++] ?? RETRY_MS.at(-1));
  }
}
