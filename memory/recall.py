"""A search from end to end: shortlist, rerank, and let what is outdated give way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from memory import association, changes, mood, queries, ranking, reranking, sentences, store, words
from memory.association import Introduction
from memory.database import Scope
from memory.encoders import Floats
from memory.index import Index, Indexes
from memory.question import Question
from memory.ranking import Candidate, Probe
from memory.records import DERIVED, Filters, Hit, Memory, Step
from memory.reranking import Listed
from memory.schema import memories

_READ, _READ_IN_A_TURN = 16, 10  # memories that the cross-encoder reads
_FROM_THAT_TIME = 0.9
_ASSOCIATED = 5
_RELATED = 0.3  # cosine


@dataclass(frozen=True)
class Search:
    question: Question
    top_k: int
    min_score: float
    signals: Sequence[str]
    facts_only: bool
    filters: Filters
    latent: Floats | None
    unsaved: Sequence[Memory]
    associate: bool = False
    wander: int = 0  # further steps


def run(scope: Scope, indexes: Indexes, search: Search) -> tuple[list[Hit], list[Hit]]:
    """The hits, best first, and what they lead to."""
    question, read = search.question, _READ_IN_A_TURN if search.facts_only else _READ
    with indexes.current(scope) as index:
        text, speakers = ranking.as_spoken(index, question.text)
        terms = list(set(question.terms).intersection(words.terms(text)))  # less the speakers' names
        vector = store.embed([text])[0] if "dense" in search.signals else None
        probe = Probe(
            (terms or question.terms) if "keyword" in search.signals else None, vector, search.latent, speakers
        )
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
    found = [replace(hit, memory=_stated(hit.memory)) for hit in found] if search.facts_only else found
    return hits, [*(hit for hit in hits if hit.path), *found]


def _ranked(
    scope: Scope, indexes: Indexes, search: Search, probe: Probe, candidates: list[Candidate], read: int
) -> list[Hit]:
    question = search.question
    found = queries.by_id(scope, {i for candidate in candidates for i in (candidate.id, candidate.answers)})
    listed = [(_unmerged(scope, found[each.id]), each) for each in candidates if each.id in found]
    if probe.terms is None and probe.vector is None:
        return [Hit(m, min(1.0, max(0.0, (1 + c.fused) / 2)), c.latent) for m, c in listed[: search.top_k]]
    listed = _distinct(_unsaved(search, probe, listed) + listed)
    if search.facts_only:
        listed = _facts(listed, question.about_past)
    if question.only_time:
        hits = [Hit(memory, _FROM_THAT_TIME, candidate.latent) for memory, candidate in listed]
    else:
        lift = partial(mood.lift, mood.current(scope) if any(mood.emotions(m) for m, _ in listed[:read]) else {})
        hits = reranking.rerank(listed[: max(read, search.top_k)], question, found, read, search.min_score, lift)
        if probe.vector is not None and (introduction := association.introduction(question, [m for m, _ in listed])):
            hits = _by_name(scope, indexes, search, hits, introduction)
        hits = _in_order_of_truth(scope, hits, search)
    if search.facts_only and not question.about_past:
        hits = [hit for hit in hits if not hit.memory.superseded_by]
    return hits[: search.top_k]


def _by_name(scope: Scope, indexes: Indexes, search: Search, hits: list[Hit], first: Introduction) -> list[Hit]:
    with indexes.current(scope) as index:
        candidates = association.holders(index, first, _allowed(scope, index, search))
    found = queries.by_id(scope, (candidate.id for candidate in candidates))
    listed = _distinct([(_unmerged(scope, found[each.id]), each) for each in candidates if each.id in found])
    listed = _facts(listed, search.question.about_past) if search.facts_only else listed
    return association.joined(hits, first, listed, search.min_score)


def related(scope: Scope, indexes: Indexes, memory: Memory, top_k: int) -> list[Hit]:
    """What a memory is linked to or lies near in meaning, strongest first. A derived one has its sources."""
    if memory.role == DERIVED:
        return [Hit(source, 1.0, path=(Step(memory.id, "source"),)) for source in queries.sources(scope, memory.id)]
    with indexes.current(scope) as index:
        allowed = index["alive"] & index["current"]
        linked = association.spread(scope, index, [Hit(memory, 1.0)], allowed, top_k, None, loose=True)
    near = nearest(scope, indexes, store.embed([memory.text])[0], top_k + 1)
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


def _allowed(scope: Scope, index: Index, search: Search) -> ranking.Mask:
    allowed: ranking.Mask = index["alive"] & (index["is_fact"] | (not search.facts_only))
    if wanted := queries.conditions(scope, search.filters, str(search.question.now.tzinfo)):
        ids = scope.connection.scalars(queries.own(scope, memories.c.id).where(*wanted)).all()
        allowed &= np.isin(index["id"], ids)
    return allowed


def _unsaved(search: Search, probe: Probe, listed: list[Listed]) -> list[Listed]:
    """Captures that are not committed yet go straight to the cross-encoder."""
    period, stored = search.question.period, {memory.text for memory, _ in listed}
    fresh = [
        memory
        for memory in reversed(search.unsaved[-4:])
        if memory.text not in stored and search.filters == Filters()
        if not (period and search.question.only_time) or period.first <= memory.said_at.date() <= period.last
    ]
    if not fresh or probe.vector is None:
        return []
    cosines, wanted = store.embed([memory.text for memory in fresh]) @ probe.vector, set(probe.terms or ())
    shares = [len(wanted.intersection(words.terms(memory.text))) / max(1, len(wanted)) for memory in fresh]
    top = listed[0][1].fused if listed else 0.0
    return [(m, Candidate(m.id, top, float(c), share)) for m, c, share in zip(fresh, cosines, shares, strict=True)]


def _unmerged(scope: Scope, memory: Memory) -> Memory:
    """A repeat that sleep has merged into a later one is no more outdated than that one is."""
    kept = queries.by_id(scope, [memory.superseded_by or 0]).get(memory.superseded_by or 0)
    same = kept and words.digest(kept.text) == words.digest(memory.text)
    return replace(memory, superseded_by=kept.superseded_by) if kept and same else memory


def _distinct(listed: list[Listed]) -> list[Listed]:
    first: dict[tuple[int, bool], Listed] = {}
    for memory, candidate in listed:
        first.setdefault((words.digest(memory.text, memory.speaker), not memory.superseded_by), (memory, candidate))
    return list(first.values())


def _facts(listed: list[Listed], about_past: bool) -> list[Listed]:
    """Each memory cut down to what its speaker stated, less any clause that a later one has overturned."""
    stated = [(_stated(memory), candidate) for memory, candidate in listed]
    facts = []
    for memory, candidate in stated:
        text = memory.text
        for other, _ in () if about_past or memory.superseded_by else stated:
            for clause in _overturned(memory, other):
                text = text.replace(clause, "…")
        if words.terms(text) or text == memory.text != "":
            facts.append((replace(memory, text=text), candidate))
    return facts


def _stated(memory: Memory) -> Memory:
    return replace(memory, text=sentences.stated(memory.text, memory.role))


def _overturned(old: Memory, new: Memory) -> list[str]:
    later = new.said_at > old.said_at and new.speaker == old.speaker and not new.superseded_by
    if not later or "document" in (old.role, new.role):
        return []
    return changes.outdated(sentences.stated(old.text, old.role), sentences.stated(new.text, new.role))


def _in_order_of_truth(scope: Scope, hits: list[Hit], search: Search) -> list[Hit]:
    """A fact comes before the one that it replaced, even if only the old words matched; or after, if that is asked."""
    placed: dict[int, Hit] = {}
    by_id = {hit.memory.id: hit for hit in hits}
    for rank, hit in enumerate(hits):
        if search.question.wants_former:
            ahead = [other.memory for other in hits if other.memory.superseded_by == hit.memory.id]
        elif hit.memory.superseded_by and not search.question.about_past:
            latest = queries.latest(scope, hit.memory)
            latest = _stated(latest) if search.facts_only else latest
            ahead = [latest] if latest.text and (latest.id in by_id or search.filters == Filters()) else []
        else:
            close = (other.memory for other in hits[rank + 1 : 5] if other.score > hit.score / 2)
            ahead = [memory for memory in close if not search.question.about_past and _overturned(hit.memory, memory)]
        for memory in (*ahead, hit.memory):
            placed.setdefault(memory.id, replace(by_id.get(memory.id, Hit(memory, 0)), score=hit.score))
    return list(placed.values())
