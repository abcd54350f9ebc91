"""The second stage of recall: a cross-encoder reads the shortlist, and what is outdated gives way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from memory import changes, encoders, queries, ranking, sentences, store, words
from memory.database import Scope
from memory.encoders import Floats
from memory.index import Index, Indexes
from memory.question import Question
from memory.ranking import Candidate, Probe
from memory.records import Filters, Hit, Memory
from memory.schema import memories
from memory.store import DENSE_MODEL

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MIN_SCORE = 0.15
_READ, _READ_IN_A_TURN = 16, 8
_RELATED = 0.3  # cosine


@dataclass(frozen=True)
class Search:
    question: Question
    top_k: int
    signals: Sequence[str]
    facts_only: bool
    filters: Filters
    latent: Floats | None
    unsaved: Sequence[Memory]


def run(scope: Scope, indexes: Indexes, search: Search) -> list[Hit]:
    question = search.question
    vector = encoders.load(DENSE_MODEL).embed([question.text])[0] if "dense" in search.signals else None
    probe = Probe(question.terms if "keyword" in search.signals else None, vector, search.latent)
    read = _READ_IN_A_TURN if search.facts_only else _READ
    with indexes.current(scope) as index:
        size = max(read, search.top_k) * 2
        candidates = ranking.shortlist(index, question, probe, _allowed(scope, index, search), size)
    found = queries.by_id(scope, (candidate.id for candidate in candidates))
    listed = [(found[candidate.id], candidate) for candidate in candidates if candidate.id in found]
    if probe.terms is None and probe.vector is None:
        return [Hit(m, min(1.0, max(0.0, (1 + c.fused) / 2)), c.latent) for m, c in listed[: search.top_k]]
    listed = _distinct(_with_unsaved(listed, search))
    if search.facts_only:
        listed = _facts(listed, question.about_past)
    if question.only_time:
        return [Hit(memory, 0.9, candidate.latent) for memory, candidate in listed[: search.top_k]]
    hits = _reranked(listed[: max(read, search.top_k)], question, read)
    return _newer_first(scope, hits, search)[: search.top_k]


def related(scope: Scope, indexes: Indexes, memory: Memory, top_k: int) -> list[Hit]:
    """The current facts that lie nearest in meaning, scored by their cosine."""
    near = nearest(scope, indexes, store.embed([memory.text])[0], top_k + 1)
    return [hit for hit in near if hit.memory.id != memory.id and hit.score > _RELATED][:top_k]


def nearest(scope: Scope, indexes: Indexes, vector: Floats, count: int) -> list[Hit]:
    with indexes.current(scope) as index:
        standing = index["alive"] & index["current"] & index["is_fact"]
        cosines = np.nan_to_num(index.dense.scores(vector, index.size))
        scores = {
            int(index["id"][row]): min(1.0, float(cosines[row])) for row in ranking.best(cosines, standing, count)
        }
    found = queries.by_id(scope, scores)
    return [Hit(found[i], score) for i, score in scores.items() if i in found]


def _allowed(scope: Scope, index: Index, search: Search) -> ranking.Mask:
    allowed = index["alive"].copy()
    if search.facts_only:
        allowed &= index["is_fact"] & (index["current"] | search.question.about_past)
    if wanted := queries.conditions(scope, search.filters, str(search.question.now.tzinfo)):
        allowed &= np.isin(
            index["id"], scope.connection.scalars(queries.own(scope, memories.c.id).where(*wanted)).all()
        )
    return allowed


def _with_unsaved(listed: list[tuple[Memory, Candidate]], search: Search) -> list[tuple[Memory, Candidate]]:
    period, stored = search.question.period, {memory.text for memory, _ in listed}
    best = listed[0][1].fused if listed else 0.0
    return [
        (memory, Candidate(memory.id, best, 0.0, 0.0, None, False))
        for memory in reversed(search.unsaved[-4:])
        if memory.text not in stored and search.filters == Filters()
        if not (period and search.question.only_time) or period.first <= memory.said_at.date() <= period.last
    ] + listed


def _distinct(listed: list[tuple[Memory, Candidate]]) -> list[tuple[Memory, Candidate]]:
    first: dict[tuple[int, bool], tuple[Memory, Candidate]] = {}
    for memory, candidate in listed:
        first.setdefault((words.digest(memory.text, memory.speaker), not memory.superseded_by), (memory, candidate))
    return list(first.values())


def _facts(listed: list[tuple[Memory, Candidate]], about_past: bool) -> list[tuple[Memory, Candidate]]:
    """Each memory cut down to what its speaker stated, less any clause that a later one has overturned."""
    stated = [(replace(m, text=sentences.stated(m.text, m.role)), candidate) for m, candidate in listed]
    facts = []
    for memory, candidate in stated:
        text = memory.text
        for other, _ in () if about_past else stated:
            for clause in _overturned(memory, other):
                text = text.replace(clause, "…")
        if words.terms(text) or text == memory.text != "":
            facts.append((replace(memory, text=text), candidate))
    return facts


def _overturned(old: Memory, new: Memory) -> list[str]:
    if new.said_at <= old.said_at or new.speaker != old.speaker or not {old.role, new.role} <= {"user", "note"}:
        return []
    return changes.outdated(old.text, new.text)


def _reranked(listed: list[tuple[Memory, Candidate]], question: Question, read: int) -> list[Hit]:
    if not listed:
        return []
    pairs = [(question.text[:300], m.speaker + ": " + words.excerpt(m.text, question.terms)) for m, _ in listed[:read]]
    logits = encoders.load(RERANKER).logits(pairs)[:, 0].tolist()
    logits += [min(logits)] * (len(listed) - len(logits))
    hits = [
        Hit(memory, 1 / (1 + math.exp(-(logit + candidate.fused - 4) / 4)), candidate.latent)
        for (memory, candidate), logit in zip(listed, logits, strict=True)
    ]
    return sorted(hits, key=lambda hit: -hit.score)


def _newer_first(scope: Scope, hits: list[Hit], search: Search) -> list[Hit]:
    return hits
