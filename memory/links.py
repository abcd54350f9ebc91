"""The weighted links between memories. Only those that are learnt are stored; the rest are read off the indexes."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

from sqlalchemy import delete, select

from memory import cues, queries, sentences, words
from memory.database import Database, Scope, upsert
from memory.records import Memory
from memory.schema import labels, links, memories

if TYPE_CHECKING:
    from memory.index import Index

_NAME, _RELATION, _WORD, _NEXT_TURN, _TWO_AWAY, _RECALLED = 0.9, 0.7, 0.4, 0.5, 0.35, 0.8
_LABELS = {"tag": 0.5, "topic": 0.25, "emotion": 0.2}
_RARE = 4  # memories; a word that more of them hold links nothing
_MOST_CUES, _MOST_LABELLED, _MOST_LEARNT = 40, 20, 8
_MOST_TIED, _MOST_WAITING = 3, 20
_GAIN, _HALF_LIFE, _FAINTEST = 0.2, 30 * 86_400, 0.05


@dataclass(frozen=True)
class Link:
    """Leads to these rows of the index, with a `weight` of at most 1, for the reason `via`."""

    rows: list[int]
    weight: float
    via: str


def of(scope: Scope, index: "Index", memory: Memory, loose: bool) -> Iterator[Link]:
    """The `loose` links are those by topic and emotion."""
    text = sentences.stated(memory.text[:2000], memory.role) or memory.text[:2000]
    names = [name for name in dict.fromkeys(cues.names(text)) if name not in index.speakers][:_MOST_CUES]
    for name in names:
        yield _shared(index.holding(name), _NAME, name)
    for relation in cues.relations(text):
        yield _shared([*{row for alias in cues.aliases(relation) for row in index.holding(alias)}], _RELATION, relation)
    named = words.words(" ".join(names))
    for word in [word for word in dict.fromkeys(words.words(text)) if word not in named][:_MOST_CUES]:
        if len(word) > 2 and (rows := index.holding(word, _RARE)):
            yield _shared(rows, _WORD, word)
    for side in ("before", "after"):
        rows = index.rows([memory.id])
        for weight in (_NEXT_TURN, _TWO_AWAY):
            rows = [int(row) for row in index[side][rows] if row >= 0]
            yield Link(rows, weight, "same conversation")
    for other, weight in sorted(learnt(scope, memory.id).items(), key=lambda pair: -pair[1])[:_MOST_LEARNT]:
        yield Link(index.rows([other]), _RECALLED * weight, "recalled together")
    for _, kind, value, _ in scope.connection.execute(select(labels).where(labels.c.memory_id == memory.id)).all():
        if kind in _LABELS and (loose or kind == "tag") and value not in ("", "other", "neutral"):
            latest = queries.labelled(scope, kind, [value]).order_by(labels.c.memory_id.desc()).limit(_MOST_LABELLED)
            yield _shared(index.rows(scope.connection.scalars(latest)), _LABELS[kind], f"{kind}: {value}")


def learnt(scope: Scope, memory_id: int) -> dict[int, float]:
    """The memories that were recalled with this one, and each link's weight today."""
    either = select(links).where((links.c.memory_id == memory_id) | (links.c.other_id == memory_id))
    found = scope.connection.execute(either)
    return {row.memory_id + row.other_id - memory_id: _faded(row.weight, row.as_of) for row in found}


class Together:
    """Which memories were recalled together. It is saved later, so that no recall waits for a write."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[tuple[str, Sequence[int]]] = deque(maxlen=_MOST_WAITING)
        self._saving = asyncio.Lock()

    def note(self, user: str, ids: Sequence[int]) -> None:
        if len(ids) > 1:
            self._waiting.append((user, ids[:_MOST_TIED]))

    async def save(self) -> None:
        async with self._saving:
            waiting = list(self._waiting)
            self._waiting.clear()
            for user in {user for user, _ in waiting}:
                await self._database.write(user, _strengthen, [ids for whose, ids in waiting if whose == user])


def _strengthen(scope: Scope, recalls: Iterable[Iterable[int]]) -> None:
    """Each recall closes a share of the gap to 1, so that no weight outgrows it."""
    for ids in recalls:
        for first, second in combinations(queries.by_id(scope, ids), 2):
            weight = learnt(scope, first).get(second, 0)
            tie(scope, first, second, weight + _GAIN * (1 - weight))


def tie(scope: Scope, first: int, second: int, weight: float) -> None:
    pair = {"memory_id": min(first, second), "other_id": max(first, second)}
    now = {"weight": min(1.0, max(0.0, weight)), "as_of": int(time.time())}
    adding = upsert(scope.connection, links).values(pair | now)
    scope.connection.execute(adding.on_conflict_do_update(index_elements=list(pair), set_=now))


def drop_faded(scope: Scope) -> int:
    """Weights fade by the clock, so it makes no difference how often this runs."""
    found = scope.connection.execute(queries.own(scope, links).where(memories.c.id == links.c.memory_id)).all()
    faint = [row for row in found if _faded(row.weight, row.as_of) < _FAINTEST]
    for row in faint:
        pair = (links.c.memory_id == row.memory_id, links.c.other_id == row.other_id)
        scope.connection.execute(delete(links).where(*pair))
    return len(faint)


def _faded(weight: float, as_of: int) -> float:
    return weight * math.pow(0.5, max(0, time.time() - as_of) / _HALF_LIFE)


def _shared(rows: list[int], weight: float, via: str) -> Link:
    """The more memories share something, the less it says about any two of them."""
    return Link(rows, weight / max(1, len(rows) - 1) ** 0.25, via)
