// One turn: a row for each stage, and a bar for each piece of work.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { ticks } from "./scale.js";
import { criticalPath, inOrder, latency, stageOf } from "./stages.js";

const LEGEND = { critical: "Critical path", plain: "Overlapped", speculative: "Speculative", cancelled: "Cancelled" };
const LEAD_IN = 0.3; // of the wait: how much of the work done during the user's speech is shown

/** Unless `whole`, it ends just after the first sound, which is the part that the user waits for. */
export function waterfall(trace, whole) {
  const [path, first] = [criticalPath(trace), latency(trace)];
  const earliest = Math.min(0, ...trace.spans.map((span) => span.start_ms));
  const last = Math.max(1, ...trace.spans.map((span) => span.end_ms));
  const [from, to] = whole || !first ? [earliest, last] : [Math.max(earliest, -LEAD_IN * first), 1.12 * first];
  const at = (ms) => `${(100 * (Math.min(Math.max(ms, from), to) - from)) / (to - from)}%`;

  function bar(span) {
    const marks = [
      path.has(span) && "critical",
      span.speculative && "speculative",
      span.cancelled && "cancelled",
    ].filter(Boolean);
    const about = [`${duration(span.start_ms)} to ${duration(span.end_ms)}`, ...marks].join(", ");
    const style = { left: at(span.start_ms), width: `calc(${at(span.end_ms)} - ${at(span.start_ms)})` };
    const outside = span.start_ms > to || span.end_ms < from;
    return h(["span.bar", ...marks].join("."), {
      style,
      title: about,
      role: "img",
      "aria-label": about,
      hidden: outside,
    });
  }

  function row(stage) {
    const spans = trace.spans.filter((span) => span.stage === stage);
    const counted = spans.find((span) => path.has(span)) ?? spans.findLast((span) => !span.cancelled);
    const later = spans.every((span) => span.start_ms > to);
    return h(
      "li",
      { "data-kind": stageOf(stage).kind },
      h("span", null, stageOf(stage).label),
      h("span.track", null, spans.map(bar), later && h("small", null, "later →")),
      h("span.took", null, counted ? duration(counted.end_ms - counted.start_ms) : "–"),
    );
  }

  const stages = inOrder(trace.spans.map((span) => span.stage)).filter((stage) => stageOf(stage).kind !== "total");
  const sounded = trace.spans.some((span) => span.stage === "played");
  const goal = sounded ? "Played" : trace.spans.some((span) => span.stage === "first_audio") ? "Sent" : "Shown";
  const grid = h(
    "div.grid",
    { "aria-hidden": true },
    ticks(from, to).map((ms) => h("span.tick", { style: { left: at(ms) } }, h("small", null, ms ? duration(ms) : "0"))),
    h("span.mark.start", { style: { left: at(0) } }, h("small", null, trace.spoken ? "You stop" : "You send")),
    first != null && h("span.mark.goal", { style: { left: at(first) } }, h("small", null, goal)),
  );
  const key = ([mark, label]) => h("li", null, h(`span.bar.${mark}`), label);
  return [
    h("div.waterfall", null, grid, h("ul", { "aria-label": "Stages" }, stages.map(row))),
    h("ul.legend", { "aria-hidden": true }, Object.entries(LEGEND).map(key)),
  ];
}
