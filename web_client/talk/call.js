// Joins the microphone and the loudspeaker to the socket, and knows whose turn it is. It draws nothing.

import { explain, Microphone } from "../audio/microphone.js";
import { Speaker } from "../audio/speaker.js";
import { latest, publish, subscribe } from "../events.js";
import { dismiss, notify } from "../notices.js";
import { preferences, tab } from "../storage.js";
import { Connection } from "./connection.js";
import { Outbox } from "./outbox.js";
import { Record } from "./record.js";

const TAIL_MS = 150; // people let go of the button as they say their last word
// These fail only when a reply ended by itself first, or when the button was let go at once.
const HARMLESS = ["response.cancel", "conversation.item.truncate", "input_audio_buffer.commit"];

const encode = (samples) => btoa(String.fromCharCode(...new Uint8Array(samples.buffer)));
const decode = (text) => new Int16Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);

export class Call {
  held = false;
  record = new Record((session) => this.update(session));
  #outbox = new Outbox({
    deliver: (message) => this.#deliver(message),
    onDropped: (id) => this.onEvent({ type: "dropped", id }),
  });
  #turn = null; // "hearing", "thinking", "speaking", or null between turns
  #response = null;
  #silenced = null;
  #tail = null;

  /**
   * `onEvent` is given each of the server's events, and the page's own `typed`, `dropped` and `closed`.
   * `onChange` is called when `state` may have changed.
   */
  constructor({ onEvent, onChange }) {
    Object.assign(this, { onEvent, onChange });
    this.connection = new Connection({
      onEvent: (event, arrived) => this.#receive(event, arrived),
      onClosed: () => this.#receive({ type: "closed" }),
    });
    this.send = (type, fields) => this.connection.send(type, fields);
    this.microphone = new Microphone({
      onPacket: (samples) => this.#sending && this.send("input_audio_buffer.append", { audio: encode(samples) }),
      onLost: () => this.listen(),
    });
    this.speaker = new Speaker({
      onStarted: (response_id, delay_ms) => this.send("clarion.played", { response_id, delay_ms }),
      onStopped: (item_id, ms) =>
        this.send("conversation.item.truncate", { item_id, content_index: 0, audio_end_ms: Math.round(ms) }),
      onDry: onChange,
    });
    subscribe("preference", (name) => {
      if (name === "microphone" && this.microphone.on) this.listen();
      if (["pushToTalk", "voice", "deep"].includes(name)) this.#configure();
      onChange();
    });
    subscribe("ended", () => {
      this.microphone.close();
      this.speaker.stop();
      this.connection.close();
    });
  }

  get state() {
    if (!this.connection.open) return "offline";
    if (this.held) return "hearing";
    if (this.speaker.sounding) return "speaking";
    if (this.#turn) return this.#turn;
    if (this.microphone.on && this.microphone.muted) return "muted";
    return this.microphone.on && !preferences.get("pushToTalk") ? "listening" : "idle";
  }

  get #sending() {
    return !preferences.get("pushToTalk") || this.held || this.#tail;
  }

  async listen() {
    try {
      await Promise.all([this.speaker.open(), this.microphone.open(preferences.get("microphone"))]);
      dismiss("microphone");
    } catch (error) {
      this.held = false;
      notify("microphone", ...explain(error));
    }
    this.onChange();
  }

  /** Words that were being said are still a turn, and get their answer. */
  hangUp() {
    this.microphone.close();
    this.held = this.microphone.muted = false;
    if (this.state === "speaking") this.interrupt();
    this.send("input_audio_buffer.commit");
    this.onChange();
  }

  /** Push to talk. */
  hold() {
    if (!this.#tail) this.send("input_audio_buffer.clear");
    clearTimeout(this.#tail);
    this.#tail = null;
    this.held = true;
    this.microphone.muted = false;
    this.interrupt();
    if (!this.microphone.on) this.listen();
  }

  release() {
    if (!this.held) return;
    this.held = false;
    this.#turn = "thinking";
    this.#tail = setTimeout(() => {
      this.#tail = null;
      this.send("input_audio_buffer.commit");
    }, TAIL_MS);
    this.onChange();
  }

  type(text) {
    // Nothing is waited for, so the message goes before the record can be switched. Its captions need no loudspeaker.
    if (preferences.get("speakTyped") && isSecureContext) this.speaker.open().catch(() => {});
    this.#outbox.add(text);
  }

  interrupt() {
    this.#silence();
    this.send("response.cancel");
    this.#turn = null;
    this.onChange();
  }

  update(session) {
    this.record.asked();
    this.send("session.update", { session: { type: "realtime", ...session } });
  }

  #deliver({ id, text, offRecord }) {
    const aloud = preferences.get("speakTyped") && this.speaker.usable;
    this.onEvent({ type: "typed", id, text, offRecord });
    this.interrupt();
    this.send("conversation.item.create", {
      item: { id, type: "message", role: "user", content: [{ type: "input_text", text }] },
    });
    this.send("response.create", { response: { output_modalities: [aloud ? "audio" : "text"] } });
  }

  #configure() {
    const offered = latest("session")?.clarion;
    if (!offered) return;
    const pick = (name, choices) => choices.find((choice) => choice === preferences.get(name));
    const input = { turn_detection: preferences.get("pushToTalk") ? null : { type: "semantic_vad" } };
    const audio = { input, output: { voice: pick("voice", offered.voices) } };
    this.update({ audio, clarion: { deep: pick("deep", offered.deep_models) } });
  }

  #silence() {
    if (this.speaker.sounding || (this.#response && this.#turn === "speaking")) this.speaker.stop();
    this.#silenced = this.#response; // some of its audio may still be on the way
  }

  #receive(event, arrived) {
    this.record.receive(event);
    switch (event.type) {
      case "response.output_audio.delta":
        if (event.response_id === this.#silenced) return;
        this.speaker.play({ item: event.item_id, response: event.response_id, samples: decode(event.delta), arrived });
        this.#turn = "speaking";
        break;
      case "session.created":
      case "session.updated":
        tab.set("conversation", event.session.clarion.conversation_id);
        publish("session", event.session);
        if (event.type === "session.created") this.#configure();
        break;
      case "clarion.forgotten":
        publish("forgotten", event.ids);
        break;
      case "input_audio_buffer.speech_started":
        this.#silence();
        this.#turn = "hearing";
        break;
      case "input_audio_buffer.speech_stopped":
        this.#turn = null;
        break;
      case "conversation.item.input_audio_transcription.completed":
        this.#turn = null;
        if (preferences.get("pushToTalk") && event.transcript && !this.held) this.send("response.create");
        break;
      case "response.created":
        this.#response = event.response.id;
        this.#turn = "thinking";
        break;
      case "response.done":
        this.#response = null;
        if (this.#turn !== "hearing") this.#turn = null;
        break;
      case "clarion.not_saved":
        notify("error", "This conversation is not being saved.", event.message);
        break;
      case "error":
        if (event.error.event_id === "input_audio_buffer.commit") this.#turn = null;
        if (HARMLESS.includes(event.error.event_id) || event.error.code === "already_answered") break;
        notify("error", "That did not work.", event.error.message);
        break;
      case "closed":
        this.#response = this.#turn = null;
    }
    this.onEvent(event);
    this.#outbox.receive(event);
    this.onChange();
  }
}
