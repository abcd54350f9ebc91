// One audio context, at the device's own rate, for both directions: echo cancellers need to see the two together.

let context, loaded;

/** Call this in a click or a key press, or the browser keeps the context silent. */
export async function openContext() {
  context ??= new AudioContext({ latencyHint: "interactive" });
  context.resume();
  loaded ??= context.audioWorklet.addModule(new URL("worklet.js", import.meta.url)).catch((error) => {
    loaded = null;
    throw error;
  });
  await loaded;
  return context;
}

/** Returns a function that gives the node's loudness, from 0 (-55 dB) to 1 (-10 dB). */
export function meter(node) {
  const analyser = node.connect(new AnalyserNode(node.context, { fftSize: 1024 }));
  const samples = new Float32Array(analyser.fftSize);
  return () => {
    analyser.getFloatTimeDomainData(samples);
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    return Math.max(0, Math.min(1, (10 * Math.log10(power) + 55) / 45));
  };
}
