// How memories connect: `{nodes: [memory], links: [{source, target, weight, reason}]}`, with ids at both ends.

import { json } from "../api.js";

const AT_ONCE = 3;
const STRONGEST = 3; // links for each memory in the overview: any more is a tangle

/** The links of one memory, strongest first. `detail` is the API's account of it. */
export function linksOf(detail) {
  const versions = detail.earlier_versions.map((memory) => ({ memory, weight: 1, reason: "earlier version" }));
  const related = detail.related
    .filter(({ id }) => !detail.earlier_versions.some((old) => old.id === id))
    .map((memory) => ({ memory, weight: memory.score, reason: String(memory.via ?? "") }));
  return { versions, related };
}

export function graphOf(details, most = Infinity) {
  const nodes = new Map(details.map((detail) => [detail.id, detail]));
  const links = new Map();
  for (const detail of details) {
    const { versions, related } = linksOf(detail);
    for (const { memory, weight, reason } of [...versions.slice(0, 1), ...related.slice(0, most)]) {
      if (!nodes.has(memory.id)) nodes.set(memory.id, memory);
      links.set([detail.id, memory.id].sort().join(), { source: detail.id, target: memory.id, weight, reason });
    }
  }
  return { nodes: [...nodes.values()], links: [...links.values()] };
}

/** These memories and their nearest neighbours. */
export async function overview(memories, signal) {
  const [details, waiting] = [new Map(), memories.values()];
  async function work() {
    for (const { id } of waiting) details.set(id, await json(`memories/${id}`, { signal }).catch(unlessForgotten));
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return graphOf(memories.map(({ id }) => details.get(id)).filter(Boolean), STRONGEST);
}

export function unlessForgotten(error) {
  if (error.status !== 404) throw error;
}
