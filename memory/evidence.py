"""The few passages of the user's own words that a question is to be answered from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from memory import cues, encoders, facts, queries, ranking, sentences, words
from memory.database import Scope
from memory.encoders import Floats
from memory.index import Index
from memory.indexes import Indexes
from memory.language import finder, jobs
from memory.language.passages import passages
from memory.question import Question
from memory.ranking import Probe
from memory.records import Fact, Memory

_MOST, _MOST_WORDS = 5, 150  # the model's time grows with what it reads
_BEHIND = 0.4  # how far a passage's score may fall behind the best
_KEYWORDS, _IN_PERIOD = 0.15, 0.1  # beside a cosine
_UNDRAWN, _LATEST = 6, 6
_PIECES = 4  # of a long memory, that are weighed
_BY_NAME = 2


@dataclass(frozen=True)
class Passage:
    """`facts` are its memory's."""

    memory: Memory
    text: str
    score: float
    facts: Sequence[Fact] = ()

    @property
    def outdated(self) -> bool:
        return bool(self.memory.superseded_by) or any(fact.outdated for fact in self.facts)

    @property
    def standing(self) -> list[str]:
        """Its facts that still hold or, while it has none, its words."""
        current = [fact.text for fact in self.facts if not fact.outdated] if self.facts else [self.text]
        return [] if self.memory.superseded_by else current

    @property
    def former(self) -> list[str]:
        return [self.text] if self.memory.superseded_by else [fact.text for fact in self.facts if fact.outdated]

    def __str__(self) -> str:
        voice = f"{self.memory.speaker}: " if self.memory.speaker else ""
        return jobs.OUTDATED * self.outdated + voice + self.text


def gather(scope: Scope, indexes: Indexes, question: Question, unsaved: Sequence[Memory]) -> list[Passage]:
    """Oldest first. With each passage comes whatever has outdated it."""
    vector = finder.embed([question.text])[0]
    with indexes.current(scope) as index:
        bonus, scores = _scores(index, question, vector)
        drawn = {int(index["id"][row]): float(scores[row]) for row in ranking.best(scores, ~np.isnan(scores), _MOST)}
        undrawn = {int(index["id"][row]): float(bonus[row]) for row in _undrawn(index, question)}
    stored = queries.by_id(scope, [*drawn, *undrawn])
    fresh = [each for each in unsaved[-_LATEST:] if each.text not in {memory.text for memory in stored.values()}]
    weighed = _weighed([*(stored[i] for i in undrawn if i in stored), *fresh], question, vector)
    found = [replace(each, score=each.score + undrawn.get(each.memory.id, _KEYWORDS / 2)) for each in weighed]
    found += [_passage(stored[i], score, question, vector) for i, score in drawn.items() if i in stored]
    found.sort(key=lambda each: -each.score)
    best = [each for each in found[:_MOST] if each.score > found[0].score - _BEHIND]
    with indexes.current(scope) as index:
        named = _by_name(index, scores, question, best)
    second = [_passage(each, named[each.id], question, vector) for each in queries.by_id(scope, named).values()]
    return _with_changes(scope, [*best[:3], *second, *best[3:]], question, vector)


def _scores(index: Index, question: Question, vector: Floats) -> tuple[Floats, Floats]:
    """What words and dates add to each row, and the whole score of those that the finder has seen."""
    if not index.size:
        return np.zeros(0, np.float32), np.zeros(0, np.float32)
    coverage = index.keywords.scores(question.terms, index["length"], index["alive"])[1]
    bonus = _KEYWORDS * coverage + _IN_PERIOD * np.logical_or(*ranking.rows_in_period(index, question))
    return bonus, bonus + index.finder.scores(vector, index["alive"] & index["is_fact"])


def _undrawn(index: Index, question: Question) -> list[int]:
    """Of those that it has yet to see: the latest, and the best by the ordinary search."""
    waiting = index["alive"] & index["is_fact"] & ~index["drawn"]
    rows: list[int] = np.flatnonzero(waiting)[-_LATEST:].tolist()
    if waiting.sum() > _LATEST:
        probe = Probe(question.terms, encoders.embed([question.text])[0], None, [])
        rows += index.rows(each.id for each in ranking.shortlist(index, question, probe, waiting, _UNDRAWN))
    return rows


def _by_name(index: Index, scores: Floats, question: Question, best: Sequence[Passage]) -> dict[int, float]:
    """The second step of "what does the man who has my drill do?": more on whom the best passage names."""
    holding = np.zeros(index.size, bool)
    for name in (name for passage in best[:1] for name in cues.names(passage.text) if name not in question.text):
        holding[index.holding(name, most=200)] = True
    holding[index.rows(passage.memory.id for passage in best)] = False
    known = np.nan_to_num(np.resize(scores, index.size))  # the index may have grown meanwhile
    return {int(index["id"][row]): float(known[row]) for row in ranking.best(known, holding & (known > 0), _BY_NAME)}


def _with_changes(scope: Scope, best: Sequence[Passage], question: Question, vector: Floats) -> list[Passage]:
    chosen: dict[int, Passage] = {}
    for passage in best:
        if sum(len(each.text.split()) for each in chosen.values()) > _MOST_WORDS:
            break
        held = facts.of(scope, [passage.memory.id]).get(passage.memory.id, [])
        ends = [facts.latest(scope, fact) for fact in held if fact.outdated]
        last = queries.latest(scope, passage.memory)
        if last.superseded_by or None in ends:  # what outdated it was forgotten, so nothing would overrule its words
            standing = " ".join(fact.text for fact in held if not (fact.outdated or passage.memory.superseded_by))
            passage, held = replace(passage, text=standing), [fact for fact in held if not fact.outdated]
        if passage.text:
            chosen[passage.memory.id] = replace(passage, facts=held)
        doubts = facts.later(scope, [fact for fact in held if fact.relation == "may replace"])
        later = {fact.memory_id for fact in [*ends, *doubts] if fact} | (set() if last.superseded_by else {last.id})
        for memory in queries.by_id(scope, later - chosen.keys() - {passage.memory.id}).values():
            following = _passage(memory, passage.score, question, vector)
            chosen[memory.id] = replace(following, facts=facts.of(scope, [memory.id]).get(memory.id, []))
    return sorted(chosen.values(), key=lambda each: (each.memory.said_at, each.memory.id))


def _passage(memory: Memory, score: float, question: Question, vector: Floats) -> Passage:
    pieces = _pieces(memory, question)
    best = int((finder.embed(pieces) @ vector).argmax()) if len(pieces) > 1 else 0
    return Passage(memory, pieces[best], score)


def _weighed(memories: Sequence[Memory], question: Question, vector: Floats) -> list[Passage]:
    """The best passage of each, by its cosine."""
    pieces = [(memory, piece) for memory in memories if sentences.told(memory) for piece in _pieces(memory, question)]
    cosines = finder.embed([piece for _, piece in pieces]) @ vector if pieces else []
    found = sorted((Passage(*piece, float(c)) for piece, c in zip(pieces, cosines, strict=True)), key=lambda p: p.score)
    return [*{each.memory.id: each for each in found}.values()]


def _pieces(memory: Memory, question: Question) -> list[str]:
    """Those with most of the question's words."""
    pieces, wanted = passages(sentences.told(memory) or memory.text), set(question.terms)
    return sorted(pieces, key=lambda piece: -len(wanted.intersection(words.terms(piece))))[:_PIECES]
