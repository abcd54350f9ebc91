// Changes a stream's sample rate with a windowed-sinc filter, so that pieces join without a click.

const LOBES = 12;
const STEPS = 256; // table entries for each lobe
const KERNEL = Float32Array.from({ length: LOBES * STEPS + 2 }, (_, index) => {
  const x = (Math.PI * index) / STEPS;
  return index ? (Math.sin(x) / x) * (0.5 + 0.5 * Math.cos(x / LOBES)) : 1;
});

export class Resampler {
  constructor(from, to) {
    this.step = from / to;
    this.cutoff = 0.92 * Math.min(1, to / from);
    this.reach = LOBES / this.cutoff;
    this.held = new Float32Array(Math.ceil(this.reach));
    this.position = this.held.length;
  }

  /** The output lags the input by about half a millisecond. */
  push(samples) {
    const { step, cutoff, reach } = this;
    const input = new Float32Array(this.held.length + samples.length);
    input.set(this.held);
    input.set(samples, this.held.length);
    const output = new Float32Array(Math.max(0, Math.ceil((input.length - 1 - reach - this.position) / step)));
    for (let out = 0; out < output.length; out++, this.position += step) {
      let sum = 0;
      for (let at = Math.ceil(this.position - reach); at <= this.position + reach; at++) {
        sum += input[at] * KERNEL[Math.round(Math.abs(at - this.position) * cutoff * STEPS)];
      }
      output[out] = sum * cutoff;
    }
    const used = Math.floor(this.position - reach);
    this.held = input.subarray(used);
    this.position -= used;
    return output;
  }
}
