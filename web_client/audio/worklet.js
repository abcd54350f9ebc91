// Runs on the audio thread, at the device's rate. The page and the server see 24 kHz, 16-bit samples.

import { Resampler } from "./resampler.js";

const RATE = 24000;
const PACKET = RATE / 100; // a packet is sent when full, so its length is added to every turn
const FADE = 0.95; // for each sample, where the sound breaks off: a step to zero would click

class Capture extends AudioWorkletProcessor {
  resampler = new Resampler(sampleRate, RATE);
  packet = new Int16Array(PACKET);
  filled = 0;

  process([[samples]]) {
    for (const sample of samples ? this.resampler.push(samples) : []) {
      this.packet[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.filled === PACKET) {
        this.port.postMessage(this.packet);
        this.filled = 0;
      }
    }
    return true;
  }
}

/** Plays what it has at once, and waits through gaps. Says when it starts, runs dry, and is stopped. */
class Playback extends AudioWorkletProcessor {
  resampler = new Resampler(RATE, sampleRate);
  queue = [];
  offset = 0;
  item = null;
  played = 0;
  last = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => (data.samples ? this.add(data) : this.stop());
  }

  add({ item, samples }) {
    this.queue.push({ item, samples: this.resampler.push(Float32Array.from(samples, (sample) => sample / 32768)) });
  }

  stop() {
    const item = this.queue[0]?.item ?? this.item;
    this.port.postMessage({ type: "stopped", item, ms: item === this.item ? (1000 * this.played) / sampleRate : 0 });
    this.queue = [];
    this.offset = 0;
  }

  process(_, [[output]]) {
    let filled = 0;
    while (filled < output.length && this.queue.length) {
      const [{ item, samples }] = this.queue;
      if (item !== this.item) {
        this.port.postMessage({ type: "started", item, at: currentTime + filled / sampleRate });
        this.item = item;
        this.played = 0;
      }
      const piece = samples.subarray(this.offset, this.offset + output.length - filled);
      output.set(piece, filled);
      filled += piece.length;
      this.played += piece.length;
      this.offset += piece.length;
      if (this.offset === samples.length) {
        this.queue.shift();
        this.offset = 0;
        if (!this.queue.length) this.port.postMessage({ type: "dry" });
      }
    }
    if (filled) this.last = output[filled - 1];
    while (filled < output.length) output[filled++] = this.last = Math.abs(this.last) > 1e-5 ? this.last * FADE : 0;
    return true;
  }
}

registerProcessor("capture", Capture);
registerProcessor("playback", Playback);
