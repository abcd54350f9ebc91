"""The few passages of the user's own words that a question is to be answered from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from memory import cues, encoders, facts, queries, ranking, sentences, words
from memory.database import Scope
from memory.encoders import Floats
from memory.index import Index
from memory.indexes import Indexes
from memory.language import finder, jobs
from memory.language.passages import holding, passages
from memory.question import Question
from memory.ranking import Probe
from memory.records import Fact, Memory

_MOST, _MOST_WORDS = 6, 160  # the model's time grows with what it reads
_BEHIND = 0.55  # how far a passage's score may fall behind the best
_KEYWORDS, _IN_PERIOD = 0.15, 0.1  # beside a cosine
_UNDRAWN = 6  # of the memories that the finder has yet to see: so many of the latest, and of the best
_PIECES = 4  # of each of those
_BY_NAME, _COMMON_NAME = 2, 200


@dataclass(frozen=True)
class Passage:
    """A memory or a piece of a long one, with the facts that it told."""

    memory: Memory
    text: str
    score: float
    facts: Sequence[Fact] = ()

    @property
    def outdated(self) -> bool:
        return bool(self.former)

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
    weigh = _Scales(scope, question)
    with indexes.current(scope) as index:
        bonus, scores = _scores(index, question, weigh.vector)
        rows = [*ranking.best(scores, ~np.isnan(scores), _MOST), *_undrawn(index, question)]
        weigh.bonus = {int(index["id"][row]): float(bonus[row]) for row in rows}
    stored = [*queries.by_id(scope, weigh.bonus).values()]
    fresh = [each for each in unsaved[-_UNDRAWN:] if each.text not in {memory.text for memory in stored}]
    found = weigh(stored + fresh)
    best = [each for each in found[:_MOST] if each.score > found[0].score - _BEHIND]
    with indexes.current(scope) as index:
        named = _by_name(index, weigh.vector, question, best)
    second = weigh(queries.by_id(scope, named).values())[:_BY_NAME]
    chosen: dict[tuple[int, str], Passage] = {}
    for passage in [*best[:3], *second, *best[3:]]:
        if sum(len(text.split()) for _, text in chosen) < _MOST_WORDS:
            chosen |= {(each.memory.id, each.text): each for each in _with_changes(scope, passage, weigh)}
    return sorted(chosen.values(), key=lambda each: (each.memory.said_at, each.memory.text.find(each.text)))


class _Scales:
    """Cuts memories into passages, and scores each by its own words or by the nearest of its facts."""

    def __init__(self, scope: Scope, question: Question) -> None:
        self._scope, self._terms = scope, set(question.terms)
        self.vector = finder.embed([question.text])[0]
        self.bonus: Mapping[int, float] = {}

    def __call__(self, memories: Iterable[Memory]) -> list[Passage]:
        """The best first."""
        stating = {memory.id: memory for memory in memories if sentences.told(memory)}
        held, chunks = facts.of(self._scope, stating), facts.vectors_of(self._scope, stating)
        found = [each for i, memory in stating.items() for each in self._cut(memory, held[i], chunks.get(i))]
        return sorted(found, key=lambda each: -each.score)

    def _cut(self, memory: Memory, held: Sequence[Fact], chunks: Floats | None) -> Iterable[Passage]:
        pieces = passages(sentences.told(memory))
        if chunks is None or len(chunks) != len(pieces) + len(held):
            pieces = sorted(pieces, key=lambda piece: -len(self._terms.intersection(words.terms(piece))))[:_PIECES]
            chunks = finder.embed([*pieces, *(fact.text for fact in held)])
        cosines, homes = chunks @ self.vector, [holding(fact.text, pieces) for fact in held]
        for piece, own in zip(pieces, cosines, strict=False):
            mine = [at for at, home in enumerate(homes) if home == piece]
            nearest = max([own, *(cosines[len(pieces) + at] for at in mine)])
            yield Passage(memory, piece, float(nearest) + self.bonus.get(memory.id, 0), [held[at] for at in mine])


def _scores(index: Index, question: Question, vector: Floats) -> tuple[Floats, Floats]:
    """What words and dates add to each row, and the whole score of those that the finder has seen."""
    if not index.size:
        return np.zeros(0, np.float32), np.zeros(0, np.float32)
    coverage = index.keywords.scores(question.terms, index["length"], index["alive"])[1]
    bonus = _KEYWORDS * coverage + _IN_PERIOD * np.logical_or(*ranking.rows_in_period(index, question))
    return bonus, bonus + index.finder.scores(vector, index["alive"] & index["is_fact"])


def _undrawn(index: Index, question: Question) -> list[int]:
    waiting = index["alive"] & index["is_fact"] & ~index["drawn"]
    rows: list[int] = np.flatnonzero(waiting)[-_UNDRAWN:].tolist()
    if waiting.sum() > _UNDRAWN:
        probe = Probe(question.terms, encoders.embed([question.text])[0], None, [])
        rows += index.rows(each.id for each in ranking.shortlist(index, question, probe, waiting, _UNDRAWN))
    return rows


def _by_name(index: Index, vector: Floats, question: Question, best: Sequence[Passage]) -> list[int]:
    """The second step of "what does the man who has my drill do?": more on whom the best passage names."""
    named = np.zeros(index.size, bool)
    for name in (name for passage in best[:1] for name in cues.names(passage.text) if name not in question.text):
        named[index.holding(name, _COMMON_NAME)] = True
    named[index.rows(passage.memory.id for passage in best)] = False
    if not (named := named & index["is_fact"]).any():
        return []
    scores = np.nan_to_num(index.finder.scores(vector, named))
    return [int(index["id"][row]) for row in ranking.best(scores, named, _BY_NAME)]


def _with_changes(scope: Scope, passage: Passage, weigh: _Scales) -> list[Passage]:
    """The passage, and those that have or may have taken its place."""
    ends = [facts.latest(scope, fact) for fact in passage.facts if fact.outdated]
    last = queries.latest(scope, passage.memory)
    following = [*filter(None, ends), *facts.later(scope, (f for f in passage.facts if f.relation == "may replace"))]
    sources = queries.by_id(scope, {fact.memory_id for fact in following}).values()
    later = [each for each in weigh(sources) if any(fact in following for fact in each.facts)] if following else []
    if passage.memory.superseded_by and not last.superseded_by and last.id not in {each.memory.id for each in later}:
        later += weigh([last])[:1]
    if last.superseded_by or None in ends:  # what outdated it was forgotten, so nothing would overrule its words
        passage = replace(passage, text=" ".join(passage.standing), facts=[f for f in passage.facts if not f.outdated])
    return [each for each in (passage, *later) if each.text]
