// The loudspeaker: plays a reply as it arrives, and knows how much of it was heard.

import { meter, openContext } from "./context.js";

// Firefox 153 on PulseAudio can deadlock the whole tab when asked for the output latency while the microphone is on.
const CLOCK_CAN_HANG = navigator.userAgent.includes("Firefox/");

export class Speaker {
  level = () => 0;
  sounding = false;
  #node = null;
  #first = {};
  #early = null; // what arrives while it is opening

  /** `onStarted(response id, ms from arrival to sound)`, `onStopped(item id, ms heard)`, `onDry()`. */
  constructor({ onStarted, onStopped, onDry }) {
    Object.assign(this, { onStarted, onStopped, onDry });
  }

  /** Whether what it is given will be played. */
  get usable() {
    return Boolean(this.#node ?? this.#early);
  }

  async open() {
    this.#early ??= [];
    const context = await openContext().catch((error) => {
      this.#early = null;
      throw error;
    });
    if (this.#node) return;
    this.#node = new AudioWorkletNode(context, "playback", { numberOfInputs: 0, outputChannelCount: [1] });
    this.#node.port.onmessage = ({ data }) => this.#hear(data);
    this.#node.connect(context.destination);
    this.level = meter(this.#node);
    for (const piece of this.#early.splice(0)) this.play(piece);
  }

  play(piece) {
    if (!this.#node) return this.#early?.push(piece);
    const { item, response, samples, arrived } = piece;
    if (this.#first.item !== item) this.#first = { item, response, arrived };
    this.sounding = true;
    this.#node.port.postMessage({ item, samples }, [samples.buffer]);
  }

  stop() {
    this.sounding = false;
    this.#early?.splice(0);
    this.#node?.port.postMessage({});
  }

  #hear({ type, item, at, ms }) {
    if (type === "started" && item === this.#first.item) {
      // This clock counts the time that the system and the device take, too.
      const { contextTime, performanceTime } = CLOCK_CAN_HANG ? {} : this.#node.context.getOutputTimestamp();
      const sounded = performanceTime ? performanceTime + 1000 * (at - contextTime) : performance.now();
      this.onStarted(this.#first.response, Math.max(0, sounded - this.#first.arrived));
    } else if (type === "stopped") {
      this.onStopped(item, ms);
    } else if (type === "dry") {
      this.sounding = false;
      this.onDry();
    }
  }
}
