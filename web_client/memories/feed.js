// Reads memories newest first, a page at a time. The API takes one value for each filter, so alternatives are merged here.

import { json } from "../api.js";
import { timezone } from "../format.js";

const PAGE = 50;
const newestFirst = (a, b) => Date.parse(b.timestamp) - Date.parse(a.timestamp) || b.id - a.id;

export class Feed {
  #seen = new Set();

  /** A memory is wanted if it fits any of `queries`. */
  constructor(queries) {
    this.sources = queries.map((query) => ({ query, offset: 0, total: Infinity, waiting: [] }));
  }

  /** At most this many: a memory can fit two of the queries. */
  get total() {
    return this.sources.reduce((sum, source) => sum + source.total, 0);
  }

  get finished() {
    return this.sources.every((source) => source.offset >= source.total && !source.waiting.length);
  }

  async next(signal) {
    await Promise.all(this.sources.map((source) => this.#refill(source, signal)));
    const page = this.sources
      .flatMap((source) => source.waiting)
      .sort(newestFirst)
      .slice(0, PAGE);
    for (const source of this.sources) source.waiting = source.waiting.filter((memory) => !page.includes(memory));
    return page.filter(({ id }) => !this.#seen.has(id) && this.#seen.add(id));
  }

  /** Later memories have moved up. Reading some twice is harmless, and skipping any is not. */
  forget(ids) {
    for (const source of this.sources) {
      source.offset = Math.max(0, source.offset - ids.length);
      source.waiting = source.waiting.filter(({ id }) => !ids.includes(id));
    }
  }

  async #refill(source, signal) {
    if (source.waiting.length >= PAGE || source.offset >= source.total) return;
    const query = { ...source.query, timezone, limit: PAGE, offset: source.offset };
    const { total, memories } = await json("memories", { query, signal });
    source.total = total;
    source.offset += PAGE;
    source.waiting.push(...memories);
  }
}
