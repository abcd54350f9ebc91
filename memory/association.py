"""Going on from the hits of a search, along their links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from memory import cues, encoders, links, queries, ranking, reranking, sentences, words
from memory.database import Scope
from memory.encoders import Floats
from memory.index import Index
from memory.indexes import Indexes
from memory.question import Question
from memory.ranking import Candidate, Mask, Probe
from memory.records import DERIVED, Hit, Memory, Step

_SEEDS, _NAMED_READ, _NAMED_KEPT = 3, 3, 2
_RELATED = 0.3  # cosine
_MINE = re.compile(r"(?i)\b(?:my|our) ")
_ASKS_THE_NAME = re.compile(r"(?i)\b(?:called|named?)\W*$|\bname of\b|^who(?: is|['’]s) (?:my|our)(?: \w+){1,2}\W*$")


@dataclass(frozen=True)
class Introduction:
    """The `memory` that gives a `name` to someone's "my best friend", and their `question` put with that name."""

    memory: Memory
    name: str
    question: Question


def introduction(question: Question, listed: Sequence[Memory]) -> Introduction | None:
    if not _MINE.search(question.text) or _ASKS_THE_NAME.search(question.text):
        return None
    for memory in listed:
        if memory.superseded_by or memory.role == "document" or not cues.introductions(memory.text):
            continue
        if found := cues.by_name(question.text, sentences.stated(memory.text, memory.role)):
            return Introduction(memory, found[0], replace(question, text=found[1], terms=words.terms(found[1])))
    return None


def holders(index: Index, first: Introduction, allowed: Mask) -> list[Candidate]:
    """The other facts with that name which lie nearest to the question."""
    holding = np.zeros(index.size, bool)
    holding[index.holding(first.name)] = True
    holding &= allowed & index["is_fact"] & (index["id"] != first.memory.id)
    if not holding.any():
        return []
    probe = Probe(first.question.terms, encoders.embed([first.question.text])[0], None, [])
    cosine, coverage = _likeness(index, probe, holding)
    best = ranking.best(cosine, holding, _NAMED_READ)
    return [Candidate(int(index["id"][row]), 0, float(cosine[row]), float(coverage[row])) for row in best]


def joined(hits: list[Hit], first: Introduction, listed: list[reranking.Listed], least: float) -> list[Hit]:
    """The hits with both steps among them. The second is scored against the question that has the name in it."""
    named = [(memory, candidate) for memory, candidate in listed if first.name.split()[-1] in memory.text]
    found = reranking.rerank(named, first.question, {}, _NAMED_READ, least)[:_NAMED_KEPT]
    steps = [replace(hit, path=(Step(first.memory.id, first.name),), question=first.question.text) for hit in found]
    best: dict[int, Hit] = {}
    for hit in [*hits, *(Hit(first.memory, step.score) for step in steps[:1]), *steps]:
        known = best.get(hit.memory.id, hit)
        best[hit.memory.id] = replace(hit, score=max(hit.score, known.score), latent_score=known.latent_score)
    return sorted(best.values(), key=lambda hit: -hit.score)


def spread(
    scope: Scope, index: Index, hits: Sequence[Hit], allowed: Mask, count: int, probe: Probe | None, loose: bool
) -> list[Hit]:
    """One step from the best hits. With a `probe`, what bears on the question comes first."""
    activation, strongest = np.zeros(index.size, np.float32), np.zeros(index.size, np.float32)
    came_by, paths = np.zeros(index.size, np.int32), list[tuple[Step, ...]]()
    searched = set(probe.terms or ()) if probe else set()
    for hit in hits[:_SEEDS]:
        for link in links.of(scope, index, hit.memory, loose):
            if link.rows and not searched.issuperset(words.terms(link.via)):
                rows, weight = np.array(link.rows), link.weight * hit.score
                activation[rows] += weight * (1 - activation[rows])  # several links add up, but never past 1
                stronger = rows[strongest[rows] < weight]
                strongest[stronger], came_by[stronger] = weight, len(paths)
                paths.append((*hit.path, Step(hit.memory.id, link.via)))
    reached = allowed & (activation > 0) & ~np.isin(index["digest"], index["digest"][_rows(index, hits)])
    if probe and reached.any():
        cosine, coverage = _likeness(index, probe, reached)
        activation = np.sqrt(activation) * (cosine + 0.3 * coverage).clip(0.05, 1)
        activation *= np.where(np.isin(index["speaker"], probe.speakers) | (not probe.speakers), 1, 0.5)
    best = {int(index["id"][row]): row for row in ranking.best(activation, reached, count)}
    found = queries.by_id(scope, best)
    return [Hit(found[i], float(activation[row]), path=paths[came_by[row]]) for i, row in best.items() if i in found]


def wander(scope: Scope, index: Index, hits: Sequence[Hit], allowed: Mask, steps: int) -> list[Hit]:
    """On from these by any link, with no regard to the question."""
    found, allowed = list[Hit](), allowed.copy()
    for _ in range(steps):
        found += (hits := spread(scope, index, hits, allowed, _SEEDS, None, loose=True))
        allowed[_rows(index, hits)] = False
        allowed[index.rows(step.id for hit in hits for step in hit.path)] = False
    return found


def related(scope: Scope, indexes: Indexes, memory: Memory, top_k: int) -> list[Hit]:
    """What a memory is linked to or lies near in meaning, strongest first. A derived one has its sources."""
    if memory.role == DERIVED:
        return [Hit(source, 1.0, path=(Step(memory.id, "source"),)) for source in queries.sources(scope, memory.id)]
    with indexes.current(scope) as index:
        allowed = index["alive"] & index["current"]
        linked = spread(scope, index, [Hit(memory, 1.0)], allowed, top_k, None, loose=True)
    near = nearest(scope, indexes, encoders.embed([memory.text])[0], top_k + 1)
    alike = (replace(hit, path=(Step(memory.id, "similar"),)) for hit in near if hit.score > _RELATED)
    found = {hit.memory.id: hit for hit in (*alike, *linked) if hit.memory.id != memory.id}
    return sorted(found.values(), key=lambda hit: -hit.score)[:top_k]


def nearest(scope: Scope, indexes: Indexes, vector: Floats, count: int) -> list[Hit]:
    """The current facts that lie nearest in meaning, scored by their cosine."""
    with indexes.current(scope) as index:
        standing = index["alive"] & index["current"] & index["is_fact"]
        cosines = np.nan_to_num(index.dense.scores(vector, standing)).clip(0, 1)
        scores = {int(index["id"][row]): float(cosines[row]) for row in ranking.best(cosines, standing, count)}
    found = queries.by_id(scope, scores)
    return [Hit(found[i], score) for i, score in scores.items() if i in found]


def _rows(index: Index, hits: Sequence[Hit]) -> list[int]:
    return index.rows(hit.memory.id for hit in hits)


def _likeness(index: Index, probe: Probe, among: Mask) -> tuple[Floats, Floats]:
    coverage = index.keywords.scores(probe.terms or (), index["length"], index["alive"])[1]
    closeness = coverage / 2 if probe.vector is None else np.nan_to_num(index.dense.scores(probe.vector, among))
    return np.asarray(closeness, np.float32), coverage
