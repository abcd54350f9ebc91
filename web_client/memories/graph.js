// Draws memories as dots and their links as lines. The layout is worked out once, so nothing drifts about.

import "../vendor/d3-dispatch/d3-dispatch.min.js";
import "../vendor/d3-quadtree/d3-quadtree.min.js";
import "../vendor/d3-timer/d3-timer.min.js";
import "../vendor/d3-force/d3-force.min.js";
import { arrowKeys } from "../arrows.js";
import { fill, svg } from "../dom.js";
import { clipped, percent } from "../format.js";
import { colourOf } from "./regions.js";

const { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } = globalThis.d3;
const MARGIN = { x: 76, y: 30 };
const LETTER_PX = 6.2;
const LABEL_LETTERS = 24;

export function drawGraph(graph, { width, height, selected }) {
  const nodes = graph.nodes.map((memory) => ({ id: memory.id, memory }));
  const links = graph.links.map((link) => ({ ...link }));
  forceSimulation(nodes)
    .force(
      "links",
      forceLink(links)
        .id((node) => node.id)
        .distance((link) => 70 - 30 * link.weight),
    )
    .force("apart", forceManyBody().strength(-200))
    .force("room", forceCollide(24))
    .force("x", forceX().strength(0.1))
    .force("y", forceY().strength(0.1))
    .stop()
    .tick(300);
  fit(nodes, "x", width);
  fit(nodes, "y", height);

  const lines = links.map(line);
  const taken = nodes.map(({ x, y }) => ({ x, y, half: 6 }));
  const weight = (node) => (node.id === selected ? 99 : links.filter((link) => touches(link, node)).length);
  const dots = nodes
    .sort((a, b) => weight(b) - weight(a))
    .map((node) => {
      const light = (on) => () =>
        lines.forEach((each, at) => each.classList.toggle("near", on && touches(links[at], node)));
      const events = {
        onpointerenter: light(true),
        onpointerleave: light(false),
        onfocus: light(true),
        onblur: light(false),
      };
      return dot(node, Math.min(4 + weight(node), 9), taken, { ...events, "aria-current": node.id === selected });
    });
  const box = { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "How the memories connect" };
  const picture = svg("svg.graph", box);
  arrowKeys(picture);
  return fill(picture, lines, dots);
}

const touches = (link, node) => link.source === node || link.target === node;

function fit(nodes, axis, size) {
  const [low, high] = [Math.min, Math.max].map((pick) => pick(...nodes.map((node) => node[axis])));
  const scale = Math.min(2, (size - 2 * MARGIN[axis]) / (high - low || 1));
  for (const node of nodes) node[axis] = size / 2 + (node[axis] - (low + high) / 2) * scale;
}

function line({ source, target, weight, reason }) {
  return svg(
    "g.link",
    { "aria-hidden": true },
    svg("line", { x1: source.x, y1: source.y, x2: target.x, y2: target.y, "stroke-width": 0.75 + 1.75 * weight }),
    svg("text", { x: (source.x + target.x) / 2, y: (source.y + target.y) / 2 }, clipped(reason, 30) || percent(weight)),
  );
}

/** A label goes below its dot, or else above. With no room for either it shows only when pointed at. */
function dot({ id, memory, x, y }, radius, taken, attributes) {
  const label = clipped(memory.text, LABEL_LETTERS);
  const half = (label.length * LETTER_PX) / 2;
  const free = (dy) =>
    taken.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y - dy) > 13);
  const dy = [19, -18].find(free);
  if (dy) taken.push({ x, y: y + dy, half });
  return svg(
    "a",
    { href: `#/memories/${id}`, tabindex: -1, style: { "--colour": colourOf(memory) }, ...attributes },
    svg("title", null, clipped(memory.text, 200)),
    svg("circle.reach", { cx: x, cy: y, r: 16 }),
    svg("circle", { cx: x, cy: y, r: radius }),
    svg(dy ? "text" : "text.crowded", { x, y: y + (dy ?? 19) }, label),
  );
}
