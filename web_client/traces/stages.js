// What a trace's stages mean, and which of them the user waited for.

/** In the order of a turn. `kind` picks the colour, and `within` names a stage that waits for this one. */
export const STAGES = {
  end_of_turn: { label: "End of turn", kind: "hearing" },
  stt: { label: "Transcription", kind: "hearing", within: "end_of_turn" },
  read: { label: "Reading the turn", kind: "words", within: "first_response" },
  gate_rule: { label: "Gate: rule", kind: "memory", within: "first_response" },
  gate_classifier: { label: "Gate: classifier", kind: "memory", within: "first_response" },
  recall: { label: "Recall", kind: "memory", within: "first_response" },
  answer: { label: "Answering", kind: "words", within: "first_response" },
  first_response: { label: "First response", kind: "words" },
  deep_recall: { label: "Deep recall", kind: "memory" },
  deep_first_token: { label: "Deep first token", kind: "deep" },
  deep_answer: { label: "Deep answer", kind: "deep" },
  tts: { label: "Speech synthesis", kind: "voice" },
  first_text: { label: "First word sent", kind: "total" },
  first_audio: { label: "First audio sent", kind: "total" },
  played: { label: "Browser playback", kind: "voice" },
  capture: { label: "Capture", kind: "memory" },
};
const SLACK_MS = 1; // spans are rounded, and one stage starts as the last is being recorded

export const stageOf = (name) => STAGES[name] ?? { label: name.replaceAll("_", " "), kind: "words" };

export function inOrder(names) {
  const known = Object.keys(STAGES);
  return [...known.filter((name) => names.includes(name)), ...new Set(names.filter((name) => !known.includes(name)))];
}

/** Milliseconds from the end of the user's turn to the first that they heard or saw, if they did. */
export function latency({ spans }) {
  const end = (stage) => spans.find((span) => span.stage === stage)?.end_ms;
  return end("played") ?? end("first_audio") ?? end("first_text");
}

/** The spans that the first sound waited for: walking back from it, whichever finished last before each. */
export function criticalPath(trace) {
  const work = trace.spans.filter((span) => !span.cancelled && stageOf(span.stage).kind !== "total");
  const path = new Set();
  for (let until = latency(trace) ?? 0; until > 0;) {
    const before = work.filter((span) => !path.has(span) && span.end_ms <= until + SLACK_MS && span.end_ms > 0);
    if (!before.length) break;
    const last = before.reduce((a, b) => (b.end_ms > a.end_ms ? b : a));
    path.add(last);
    for (const span of before) if (stageOf(span.stage).within === last.stage) path.add(span);
    until = last.start_ms;
  }
  return path;
}
