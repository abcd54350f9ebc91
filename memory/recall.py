"""A search from end to end: shortlist, rerank, and let what is outdated give way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from memory import association, encoders, mood, queries, ranking, reranking, truth, words
from memory.association import Introduction
from memory.database import Scope
from memory.encoders import Floats
from memory.index import Index
from memory.indexes import Indexes
from memory.question import Question
from memory.ranking import Candidate, Probe
from memory.records import UNFILTERED, Filters, Hit, Memory
from memory.reranking import Listed

_READ, _READ_IN_A_TURN = 16, 10  # memories that the cross-encoder reads
_FROM_THAT_TIME = 0.9
_ASSOCIATED = 5


@dataclass(frozen=True)
class Search:
    """With `facts_only`, each text is cut to what still stands.

    `associate` adds what the hits lead to, and `wander` goes so many steps further.
    """

    question: Question
    min_score: float
    latent: Floats | None
    unsaved: Sequence[Memory]
    signals: Sequence[str]
    top_k: int = 5
    facts_only: bool = False
    filters: Filters = UNFILTERED
    associate: bool = False
    wander: int = 0


def run(scope: Scope, indexes: Indexes, search: Search) -> tuple[list[Hit], list[Hit]]:
    """The hits, best first, and what they lead to."""
    question, read = search.question, _READ_IN_A_TURN if search.facts_only else _READ
    with indexes.current(scope) as index:
        text, speakers = ranking.as_spoken(index, question.text)
        terms = list(set(question.terms).intersection(words.terms(text))) or question.terms  # less the speakers' names
        vector = encoders.embed([text])[0] if "dense" in search.signals else None
        probe = Probe(terms if "keyword" in search.signals else None, vector, search.latent, speakers)
        size = 2 * max(read, search.top_k)  # to spare, since copies fold into one
        candidates = ranking.shortlist(index, question, probe, _allowed(scope, index, search), size)
    hits = [hit for hit in _ranked(scope, indexes, search, probe, candidates, read) if hit.score >= search.min_score]
    if not (hits and (search.associate or search.wander)):
        return hits, []
    with indexes.current(scope) as index:
        allowed = _allowed(scope, index, search) & index["current"] & (index["is_fact"] | index["assistant"])
        found = association.spread(scope, index, hits, allowed, _ASSOCIATED, probe, loose=False)
        allowed[index.rows(hit.memory.id for hit in hits + found)] = False
        found += association.wander(scope, index, found or hits, allowed, search.wander)
    found = [replace(hit, memory=truth.stated(hit.memory)) for hit in found] if search.facts_only else found
    return hits, [*(hit for hit in hits if hit.path), *found]


def _ranked(
    scope: Scope, indexes: Indexes, search: Search, probe: Probe, candidates: list[Candidate], read: int
) -> list[Hit]:
    question = search.question
    found = queries.by_id(scope, {i for candidate in candidates for i in (candidate.id, candidate.answers)})
    listed = [(truth.unmerged(scope, found[each.id]), each) for each in candidates if each.id in found]
    if probe.terms is None and probe.vector is None:
        return [Hit(m, min(1.0, max(0.0, (1 + c.fused) / 2)), c.latent) for m, c in listed[: search.top_k]]
    listed = _distinct(_unsaved(search, probe, listed) + listed)
    if search.facts_only:
        listed = truth.standing(scope, listed, question.about_past)
    if question.only_time:
        hits = [Hit(memory, _FROM_THAT_TIME, candidate.latent) for memory, candidate in listed]
    else:
        lift = partial(mood.lift, mood.current(scope) if any(mood.emotions(m) for m, _ in listed[:read]) else {})
        hits = reranking.rerank(listed[: max(read, search.top_k)], question, found, read, search.min_score, lift)
        if probe.vector is not None and (introduction := association.introduction(question, [m for m, _ in listed])):
            hits = _by_name(scope, indexes, search, hits, introduction)
        hits = truth.in_order(scope, hits, question, search.facts_only, search.filters != UNFILTERED)
    if search.facts_only:
        hits = [hit for hit in hits if truth.may_answer(scope, hit.memory, question)]
    return hits[: search.top_k]


def _by_name(scope: Scope, indexes: Indexes, search: Search, hits: list[Hit], first: Introduction) -> list[Hit]:
    with indexes.current(scope) as index:
        candidates = association.holders(index, first, _allowed(scope, index, search))
    found = queries.by_id(scope, (candidate.id for candidate in candidates))
    listed = _distinct([(truth.unmerged(scope, found[each.id]), each) for each in candidates if each.id in found])
    listed = truth.standing(scope, listed, search.question.about_past) if search.facts_only else listed
    return association.joined(hits, first, listed, search.min_score)


def _allowed(scope: Scope, index: Index, search: Search) -> ranking.Mask:
    allowed: ranking.Mask = index["alive"] & (index["is_fact"] | (not search.facts_only))
    if wanted := queries.conditions(scope, search.filters, str(search.question.now.tzinfo)):
        allowed &= np.isin(index["id"], queries.passing(scope, wanted))
    return allowed


def _unsaved(search: Search, probe: Probe, listed: list[Listed]) -> list[Listed]:
    """Captures that are not committed yet go straight to the cross-encoder."""
    period, stored = search.question.period, {memory.text for memory, _ in listed}
    fresh = [
        memory
        for memory in reversed(search.unsaved[-4:])
        if memory.text not in stored and search.filters == UNFILTERED
        if not (period and search.question.only_time) or period.first <= memory.said_at.date() <= period.last
    ]
    if not fresh or probe.vector is None:
        return []
    cosines, wanted = encoders.embed([memory.text for memory in fresh]) @ probe.vector, set(probe.terms or ())
    shares = [len(wanted.intersection(words.terms(memory.text))) / max(1, len(wanted)) for memory in fresh]
    top = listed[0][1].fused if listed else 0.0
    return [(m, Candidate(m.id, top, float(c), share)) for m, c, share in zip(fresh, cosines, shares, strict=True)]


def _distinct(listed: list[Listed]) -> list[Listed]:
    first: dict[tuple[int, bool], Listed] = {}
    for memory, candidate in listed:
        first.setdefault((words.digest(memory.text, memory.speaker), not memory.superseded_by), (memory, candidate))
    return list(first.values())
