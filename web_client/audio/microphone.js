// The microphone, as packets of 24 kHz samples.

import { meter, openContext } from "./context.js";

const ADVICE = {
  NotAllowedError: [
    "The microphone is blocked.",
    "Allow it for this site, beside the address bar, and press the talk button again. You can still type.",
  ],
  NotFoundError: ["No microphone was found.", "Connect one and press the talk button again. You can still type."],
  NotReadableError: [
    "The microphone would not start.",
    "Close other programs that use it, or pick another in Settings.",
  ],
};
export const INSECURE = [
  "Sound needs a secure address.",
  "Browsers allow the microphone only on localhost or over HTTPS, so open the page that way. You can still type.",
];

/** A title and advice for an error from `open`. */
export function explain(error) {
  return isSecureContext ? (ADVICE[error.name] ?? ADVICE.NotReadableError) : INSECURE;
}

export class Microphone {
  level = () => 0;
  #node = null;
  #source = null;
  #stream = null;
  #muted = false;
  #opening = 0;

  constructor({ onPacket, onLost }) {
    Object.assign(this, { onPacket, onLost });
  }

  get on() {
    return Boolean(this.#stream);
  }

  get muted() {
    return this.#muted;
  }

  /** A muted microphone sends silence, so a turn that was under way still ends. */
  set muted(muted) {
    this.#muted = muted;
    for (const track of this.#stream?.getTracks() ?? []) track.enabled = !muted;
  }

  /** A device that has gone gives way to the default one. */
  async open(deviceId) {
    this.close();
    const attempt = this.#opening;
    const context = await openContext();
    const request = (device) =>
      navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, channelCount: 1, ...device } });
    const stream = await request(deviceId && { deviceId: { exact: deviceId } }).catch((error) => {
      if (error.name !== "OverconstrainedError") throw error;
      return request();
    });
    if (attempt !== this.#opening) return stream.getTracks().forEach((track) => track.stop());
    this.#node ??= this.#capture(context);
    this.#stream = stream;
    this.#source = context.createMediaStreamSource(stream);
    this.#source.connect(this.#node);
    this.level = meter(this.#source);
    this.muted = this.#muted;
    stream.getTracks()[0].onended = () => this.onLost();
  }

  close() {
    this.#opening++;
    this.#source?.disconnect();
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.#source = this.#stream = null;
    this.level = () => 0;
  }

  #capture(context) {
    const node = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
    node.port.onmessage = ({ data }) => this.on && this.onPacket(data);
    node.connect(context.destination); // it puts out silence, but only connected nodes are sure to run
    return node;
  }
}
