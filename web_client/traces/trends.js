// Each stage's percentiles, and how they have moved.

import { h, svg } from "../dom.js";
import { duration, moment, number } from "../format.js";
import { percentile } from "./scale.js";
import { inOrder, stageOf } from "./stages.js";

const WINDOW = 20; // turns behind each point
const POINTS = 80;
const COLUMNS = { Stage: "th", "Over time": "th.trend", p50: "th", p95: "th", p99: "th.wide", Runs: "th.wide" };

/** `traces` are newest first. */
export function trends(traces, percentiles) {
  const turns = traces.toReversed();
  const row = (stage) => {
    const { p50, p95, p99, count } = percentiles[stage];
    return h(
      "tr",
      { "data-kind": stageOf(stage).kind },
      h("th", { scope: "row" }, stageOf(stage).label),
      h("td.trend", null, sparkline(turns, stage)),
      [p50, p95].map((ms) => h("td", null, duration(ms))),
      [duration(p99), number(count)].map((text) => h("td.wide", null, text)),
    );
  };
  const heads = Object.entries(COLUMNS).map(([text, cell]) => h(cell, { scope: "col" }, text));
  const rows = inOrder(Object.keys(percentiles)).map(row);
  const span = `from ${moment(turns[0].at)} to ${moment(turns.at(-1).at)}`;
  return [
    h("h2", null, "Percentiles by stage"),
    h("table", null, h("thead", null, h("tr", null, heads)), h("tbody", null, rows)),
    h("small", null, `The line is the median of the last ${WINDOW} turns, and the band reaches their p95, ${span}.`),
  ];
}

function sparkline(turns, stage) {
  const times = turns.map(({ spans }) =>
    spans.filter((span) => span.stage === stage && !span.cancelled).map((span) => span.end_ms - span.start_ms),
  );
  const count = Math.min(POINTS, turns.length);
  const points = Array.from({ length: count }, (_, index) => {
    const end = Math.round(((index + 1) * turns.length) / count);
    const recent = times.slice(Math.max(0, end - WINDOW), end).flat();
    return (
      recent.length && { x: (100 * index) / (count - 1), p50: percentile(recent, 0.5), p95: percentile(recent, 0.95) }
    );
  }).filter(Boolean);
  if (points.length < 2) return h("small", null, "Too few turns");
  const top = Math.max(1, ...points.map((point) => point.p95));
  const trail = (name) => points.map((point) => `${point.x},${27 - (25 * point[name]) / top}`);
  const label = `Median from ${duration(points[0].p50)} to ${duration(points.at(-1).p50)}`;
  return svg(
    "svg",
    { viewBox: "0 0 100 28", preserveAspectRatio: "none", role: "img", "aria-label": label },
    svg("title", null, label),
    svg("polygon", { points: [...trail("p95"), ...trail("p50").reverse()].join(" ") }),
    svg("polyline", { points: trail("p50").join(" ") }),
  );
}
