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
const MARGIN = { x: 76, y: 38 };
const LETTER_PX = 6.2;
const LABEL_LETTERS = 24;

export function drawGraph(graph, { width, height, selected }) {
  const nodes = graph.nodes.map((memory) => ({ id: memory.id, memory }));
  const links = graph.links.map((link) => ({ ...link }));
  // Nothing else holds an unlinked memory, which would drift off and squeeze the rest together.
  const pull = (node) => (links.some((link) => touches(link, node)) ? 0.1 : 0.25);
  forceSimulation(nodes)
    .force(
      "links",
      forceLink(links)
        .id((node) => node.id)
        .distance((link) => 70 - 30 * link.weight),
    )
    .force("apart", forceManyBody().strength(-200))
    .force("room", forceCollide(24))
    .force("x", forceX().strength(pull))
    .force("y", forceY().strength(pull))
    .stop()
    .tick(300);
  fit(nodes, "x", width);
  fit(nodes, "y", height);

  const taken = nodes.map(({ x, y }) => ({ x, y, half: 6 }));
  const weight = (node) => (node.id === selected ? 99 : links.filter((link) => touches(link, node)).length);
  for (const link of links) link.element = line(link);
  for (const node of nodes.sort((a, b) => weight(b) - weight(a))) {
    const [on, off] = [() => spotlight(node, nodes, links), () => spotlight(null, nodes, links)];
    const events = { onpointerenter: on, onpointerleave: off, onfocus: on, onblur: off };
    node.element = dot(node, Math.min(4 + weight(node), 9), taken, { ...events, "aria-current": node.id === selected });
  }
  const box = { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "How the memories connect" };
  const picture = svg("svg.graph", box);
  arrowKeys(picture);
  return fill(
    picture,
    [...links, ...nodes].map(({ element }) => element),
  );
}

const touches = (link, node) => link.source === node || link.target === node;

function fit(nodes, axis, size) {
  const [low, high] = [Math.min, Math.max].map((pick) => pick(...nodes.map((node) => node[axis])));
  const scale = Math.min(2, (size - 2 * MARGIN[axis]) / (high - low || 1));
  for (const node of nodes) node[axis] = size / 2 + (node[axis] - (low + high) / 2) * scale;
}

/** Fades all but the node and its neighbours, each of which says why it is linked. */
function spotlight(centre, nodes, links) {
  const near = links.filter((link) => touches(link, centre));
  for (const link of links) link.element.classList.toggle("near", near.includes(link));
  for (const node of nodes) {
    const link = node !== centre && near.find((each) => touches(each, node));
    node.element.classList.toggle("faded", Boolean(centre) && node !== centre && !link);
    node.element.querySelector(".reason").textContent = link ? clipped(link.reason, 30) || percent(link.weight) : "";
  }
}

const line = ({ source, target, weight }) =>
  svg("line", { x1: source.x, y1: source.y, x2: target.x, y2: target.y, "stroke-width": 0.75 + 1.75 * weight });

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
    svg("text.reason", { x, y: y + 1.7 * (dy ?? 19) }),
  );
}
