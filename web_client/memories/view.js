// The Memory view: a timeline or a graph, beside the brain and the selected memory.

import { json } from "../api.js";
import { button, emptyState, h, icon } from "../dom.js";
import { latest, subscribe } from "../events.js";
import * as format from "../format.js";
import { Brain } from "./brain.js";
import { Connections } from "./connections.js";
import { Detail } from "./detail.js";
import { Filters } from "./filters.js";
import { unlessForgotten } from "./links.js";
import { regionsOf } from "./regions.js";
import { Timeline } from "./timeline.js";
import { Imports, openExport } from "./transfer.js";

const MODES = { timeline: "Timeline", connections: "Connections", brain: "Brain" };
const MOST_RECALLED = 5;

let selected = null;
let recalled = [];
let showing = false;

const total = h("p.muted", { role: "status" });
const filters = new Filters(load);
const timeline = new Timeline(empty);
const connections = new Connections();
const imports = new Imports(refresh);
const brain = new Brain((region) => {
  filters.setRegion(region === filters.region ? null : region);
  if (element.dataset.mode === "brain") setMode("timeline");
  closeDetail();
});
const detail = new Detail({
  onClose: closeDetail,
  onShown(memory) {
    selected = memory;
    light();
  },
});
const modes = Object.entries(MODES).map(([mode, label]) =>
  h("button", { value: mode, onclick: () => setMode(mode) }, label),
);
const side = h("div.side", null, brain.element, detail.element);

export const element = h(
  "section.memories",
  { onkeydown: ({ key }) => key === "Escape" && closeDetail() },
  h(
    "header.view-header",
    null,
    h("h1", null, "Memory"),
    total,
    h("div.segments", { role: "group", "aria-label": "Show as" }, modes),
    button("import", "Import", () => imports.choose()),
    button("export", "Export", openExport),
  ),
  h("div.browser", null, imports.element, filters.element, timeline.element, connections.element),
  side,
  h("div.drop", null, icon("import"), "Drop to import"),
);

export function show(id) {
  const wanted = /^-?\d+$/.test(id) ? Number(id) : null;
  element.classList.toggle("selecting", wanted != null);
  if (!showing) {
    refresh();
    noteRecalled(latest("recalled") ?? []);
  }
  showing = true;
  timeline.select(wanted);
  connections.select(wanted);
  detail.show(wanted);
  side.scrollTop = 0;
}

export function hide() {
  showing = false;
}

function closeDetail() {
  location.hash = "#/memories";
}

function setMode(mode) {
  element.dataset.mode = mode;
  for (const each of modes) each.ariaPressed = each.value === mode;
  drawConnections();
}

function drawConnections() {
  if (showing && element.dataset.mode === "connections") connections.load(timeline.memories, empty);
}

async function load() {
  light();
  const [queries, found] = [filters.queries, await timeline.load(filters.queries)];
  if (found == null) return;
  const overlaps = queries.length > 1 && "emotion" in filters.region.filters[0] && found > 1;
  total.textContent = filters.active
    ? `${overlaps ? "Up to " : ""}${format.number(found)} found`
    : format.memories(found);
  brain.start();
  drawConnections();
}

async function refresh() {
  await load();
  await filters.refresh().catch(() => {}); // the timeline has already said what is wrong
}

function light() {
  const chosen = filters.region;
  const about = (memories, why) => {
    const lit = [...new Set(memories.flatMap(regionsOf))];
    return { lit, why: lit.length ? why : `${why}: in no region` };
  };
  if (selected) brain.show({ chosen, ...about([selected], "This memory") });
  else if (chosen)
    brain.show({ chosen, lit: [chosen], why: `${chosen.name}: ${chosen.filters.flatMap(Object.values).join(", ")}` });
  else if (recalled.length) brain.show({ chosen, ...about(recalled, "Just recalled") });
  else brain.show({ chosen, lit: [], why: "Pick a region, or drag to turn" });
}

/** The socket names the memories, but not their topics and emotions. */
async function noteRecalled(hits) {
  const read = ({ id }) => json(`memories/${id}`).catch(unlessForgotten);
  recalled = (await Promise.all(hits.slice(0, MOST_RECALLED).map(read)).catch(() => [])).filter(Boolean);
  light();
}

function empty() {
  if (filters.active) {
    const clear = h("button", { onclick: () => filters.clear() }, "Clear the filters");
    return emptyState("search", "Nothing fits", "Try fewer words or filters.", clear);
  }
  return emptyState(
    "import",
    "No memories yet",
    "What you tell Clarion appears here. You can also import a ChatGPT or Claude export, notes or a PDF.",
    h("a.button.primary", { href: "#/" }, "Start talking"),
    h("button", { onclick: () => imports.choose() }, "Import a file"),
  );
}

function onDrag(event) {
  if (!showing || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  element.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") imports.add(event.dataTransfer.files);
}

const atTop = () => timeline.element.scrollTop === 0 && !timeline.element.contains(document.activeElement);

for (const name of ["dragover", "dragleave", "drop"]) addEventListener(name, onDrag);
subscribe("recalled", (hits) => showing && noteRecalled(hits));
subscribe("traced", () => showing && atTop() && refresh());
subscribe("edited", drawConnections);
subscribe("forgotten", async () => {
  if (!showing) return;
  drawConnections();
  total.textContent = "";
  if (!filters.active) total.textContent = format.memories((await json("memories", { query: { limit: 0 } })).total);
});
setMode("timeline");
