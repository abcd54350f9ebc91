// Joins the microphone and the loudspeaker to the socket, and knows whose turn it is. It draws nothing.

import { explain, Microphone } from "../audio/microphone.js";
import { Speaker } from "../audio/speaker.js";
import { latest, publish, subscribe } from "../events.js";
import { dismiss, notify } from "../notices.js";
import { preferences, tab } from "../storage.js";
import { Connection } from "./connection.js";

const TAIL_MS = 150; // people let go of the button as they say their last word
// These fail only when a reply ended by itself first, or when the button was let go at once.
const HARMLESS = ["response.cancel", "conversation.item.truncate", "input_audio_buffer.commit"];

const encode = (samples) => btoa(String.fromCharCode(...new Uint8Array(samples.buffer)));
const decode = (text) => new Int16Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);

export class Call {
  held = false;
  #turn = null; // "hearing", "thinking", "speaking", or null between turns
  #response = null;
  #silenced = null;
  #tail = null;

  /** `onEvent` is given each of the server's events, and `onChange` is called when `state` may have changed. */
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

  hangUp() {
    this.microphone.close();
    this.held = this.microphone.muted = false;
    this.send("input_audio_buffer.clear");
    this.interrupt();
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

  async type(text) {
    let aloud = preferences.get("speakTyped");
    if (aloud) await this.speaker.open().catch(() => (aloud = false));
    this.interrupt();
    this.send("conversation.item.create", {
      item: { type: "message", role: "user", content: [{ type: "input_text", text }] },
    });
    this.send("response.create", { response: { output_modalities: [aloud ? "audio" : "text"] } });
  }

  interrupt() {
    this.#silence();
    this.send("response.cancel");
    this.#turn = null;
    this.onChange();
  }

  /** Changes `session.clarion`. */
  update(clarion) {
    this.send("session.update", { session: { type: "realtime", clarion } });
  }

  #configure() {
    const offered = latest("session")?.clarion;
    if (!offered) return;
    const pick = (name, choices) => choices.find((choice) => choice === preferences.get(name));
    const input = { turn_detection: preferences.get("pushToTalk") ? null : { type: "semantic_vad" } };
    const audio = { input, output: { voice: pick("voice", offered.voices) } };
    this.send("session.update", {
      session: { type: "realtime", audio, clarion: { deep: pick("deep", offered.deep_models) } },
    });
  }

  #silence() {
    if (this.speaker.sounding || (this.#response && this.#turn === "speaking")) this.speaker.stop();
    this.#silenced = this.#response; // some of its audio may still be on the way
  }

  #receive(event, arrived) {
    switch (event.type) {
      case "response.output_audio.delta":
        if (event.response_id === this.#silenced) return;
        this.speaker.play({ item: event.item_id, response: event.response_id, samples: decode(event.delta), arrived });
        this.#turn = "speaking";
        break;
      case "session.created":
      case "session.updated":
        tab.set("conversation", event.session.clarion.conversation_id);
        tab.set("offRecord", event.session.clarion.off_record);
        publish("session", event.session);
        if (event.type === "session.created") this.#configure();
        break;
      case "clarion.off_record":
        tab.set("offRecord", event.off_record);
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
        if (!HARMLESS.includes(event.error.event_id)) notify("error", "That did not work.", event.error.message);
        break;
      case "closed":
        this.#response = this.#turn = null;
    }
    this.onEvent(event);
    this.onChange();
  }
}
