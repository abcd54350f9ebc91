// The Latency view: the latest turns, one of them as a waterfall, and percentiles.

import { json } from "../api.js";
import { arrowKeys } from "../arrows.js";
import { emptyState, fill, h } from "../dom.js";
import { subscribe } from "../events.js";
import * as format from "../format.js";
import { percentile } from "./scale.js";
import { latency } from "./stages.js";
import { trends } from "./trends.js";
import { waterfall } from "./waterfall.js";

const MOST_TURNS = 300;
const POLL_MS = 4000; // other callers' turns come with no event
const STATUS = { cancelled: "Interrupted", failed: "Failed", in_progress: "In progress" };

let traces = [];
let wanted = null;
let whole = false;
let drawn = "";
let poll = null;

const summary = h("p.muted");
const turns = h("ol.turns", { "aria-label": "Turns" });
const heading = h("div");
const chart = h("div");
const table = h("div.trends.card");
const body = h("div.traces-body");
const ranges = [
  ["The wait", false],
  ["Whole turn", true],
].map(([label, value]) => {
  const onclick = () => {
    whole = value;
    drawTurn();
  };
  return h("button", { onclick }, label);
});
const range = h("div.segments", { role: "group", "aria-label": "Time shown" }, ranges);
const turn = h("div.turns-card.card", null, turns, h("div.turn", null, h("header", null, heading, range), chart));

export const element = h(
  "section.traces",
  null,
  h("header.view-header", null, h("h1", null, "Latency"), summary),
  body,
);

export function show(id) {
  wanted = id;
  if (traces.length) drawTurn();
  poll ??= setInterval(() => document.hidden || load(), POLL_MS);
  load();
}

export function hide() {
  clearInterval(poll);
  poll = null;
}

async function load() {
  try {
    const [newest] = (await json("traces", { query: { limit: 1 } })).traces;
    const state = JSON.stringify(newest ?? null);
    if (state === drawn) return;
    const all = await json("traces", { query: { limit: MOST_TURNS } });
    [traces, drawn] = [all.traces, state];
    draw(all.percentiles);
  } catch (error) {
    drawn = "";
    fill(body, h("div.empty", null, h("p", null, error.message)));
  }
}

function draw(percentiles) {
  const spoken = traces.filter((trace) => trace.spoken);
  const waits = (spoken.length ? spoken : traces).map(latency).filter((ms) => ms != null);
  const [median, slow] = [0.5, 0.95].map((share) => format.duration(percentile(waits, share)));
  const counted = format.count(waits.length, spoken.length ? "spoken turn" : "typed turn");
  summary.textContent = waits.length ? `${median} median wait, ${slow} at p95, over ${counted}` : "";
  if (!traces.length) return fill(body, empty());
  const longest = Math.max(1, ...traces.map((trace) => latency(trace) ?? 0));
  const focused = turns.contains(document.activeElement) && document.activeElement.hash;
  fill(
    turns,
    traces.map((trace) => row(trace, longest)),
  );
  fill(table, trends(traces, percentiles));
  if (!turn.isConnected) fill(body, turn, table);
  [...turns.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  drawTurn();
}

function row(trace, longest) {
  const ms = latency(trace);
  const link = { href: `#/traces/${trace.id}`, tabindex: -1, style: { "--share": `${(100 * (ms ?? 0)) / longest}%` } };
  return h(
    "li",
    null,
    h("a", link, h("small", null, format.second(trace.at)), h("span", null, ms == null ? "–" : format.duration(ms))),
  );
}

function drawTurn() {
  const trace = wanted ? traces.find(({ id }) => id === wanted) : traces[0];
  for (const link of turns.querySelectorAll("a")) link.ariaCurrent = link.hash === `#/traces/${trace?.id}`;
  ranges.forEach((each, index) => (each.ariaPressed = Boolean(index) === whole));
  if (!trace) {
    fill(heading, h("h2", null, "That turn is no longer kept"));
    return fill(chart, h("p.muted", null, "Traces last until the server restarts. Pick another turn."));
  }
  const ms = latency(trace);
  const facts = [
    trace.spoken ? "Spoken" : "Typed",
    format.moment(trace.at),
    trace.gate === "FILLER" && "No search",
    STATUS[trace.status],
  ];
  fill(
    heading,
    h("h2", null, ms == null ? "No reply" : format.duration(ms)),
    h("small", null, facts.filter(Boolean).join(" · ")),
  );
  fill(
    chart,
    waterfall(trace, whole),
    trace.deep_error && h("p.problem", null, `The deep model failed: ${trace.deep_error}`),
  );
}

function empty() {
  return emptyState(
    "clock",
    "No turns yet",
    "Say something, and this page shows where the time went. Traces last until the server restarts.",
    h("a.button.primary", { href: "#/" }, "Start talking"),
  );
}

arrowKeys(turns);
subscribe("traced", () => poll && load());
