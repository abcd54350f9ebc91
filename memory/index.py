"""Each user's search index, which lives in the process and follows the database."""

import math
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Row, select

from memory import periods, queries, words
from memory.database import Scope
from memory.records import DERIVED
from memory.schema import RESTORED, memories, tombstones, users, vectors
from memory.signals import Keywords, Vectors
from memory.store import DENSE_MODEL

IDLE_SECONDS = 900
MOST_ROWS = 300_000
NOWHERE = -1

_COLUMNS = {
    **dict.fromkeys(("id", "digest", "said_at"), np.int64),
    # `event_first` and `event_last` are days after it was said: -1 for "yesterday". They are 0 unless it is `dated`.
    **dict.fromkeys(("utc_offset", "session", "speaker", "before", "after", "event_first", "event_last"), np.int32),
    **dict.fromkeys(("alive", "is_fact", "current", "assistant", "asks", "dated", "numbered"), np.bool_),
    "personal": np.int8,  # 1 if it speaks more of the speaker, -1 if more of the listener
    "length": np.float32,
}
_ME, _YOU = frozenset(("i", "my", "me", "we", "our")), frozenset(("you", "your"))
_NUMBER = re.compile(r"\d| (?:one|two|three|four|five|six|seven|eight|nine|ten|coupl|twice|first|second|third|few) ")
_LETTERS = re.compile("[a-z]+")


class Index:
    """Rows are only ever appended. One that is forgotten or reworded is marked dead, and dead rows never score."""

    _revision: int

    def __init__(self, latent_model: str | None) -> None:
        self.lock = threading.Lock()
        self.used_at = time.monotonic()
        self._latent_model = latent_model
        self._clear()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    def rows(self, ids: Iterable[int]) -> list[int]:
        return [self._row_of[i] for i in ids if i in self._row_of]

    def holding(self, phrase: str, most: float = math.inf) -> list[int]:
        """The rows that have each of its terms; none, if more than `most` have the rarest."""
        terms = words.terms(phrase)
        if not terms or min(map(self.keywords.count, terms)) > most:
            return []
        rows = reduce(np.intersect1d, map(self.keywords.rows, terms))
        found: list[int] = rows[self["alive"][rows]].tolist()
        return found

    def follow(self, scope: Scope) -> None:
        """Catch up with every write that has been committed, by any process. Hold `lock`."""
        latest = scope.connection.scalar(select(users.c.revision).where(users.c.user_id == scope.user)) or 0
        if latest == self._revision:
            return
        if not 0 < latest - self._revision < RESTORED or self.size > 2 * len(self._row_of) + 1000:  # or mostly dead
            self._clear()
        changed = queries.own(scope, memories.c.id).where(memories.c.revision > self._revision)
        for ids in queries.batches(sorted(scope.connection.scalars(changed))):
            self._take(scope, ids)
        gone = select(tombstones.c.memory_id).where(
            tombstones.c.user_id == scope.user, tombstones.c.revision > self._revision
        )
        for memory_id in scope.connection.scalars(gone):
            if memory_id in self._row_of:
                self._drop(self._row_of.pop(memory_id))
        self._revision = latest

    def _clear(self) -> None:
        self.size: int = 0
        self._revision = 0
        self.keywords, self.dense, self.latents = Keywords(), Vectors(bound=0.3), Vectors()
        self.speakers: dict[str, int] = {"": 0}
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(16, kind) for name, kind in _COLUMNS.items()}
        self._row_of: dict[int, int] = {}
        self._last_in: dict[str, int] = {}
        self._sessions: dict[str | int, int] = {}
        self._searches = {DENSE_MODEL: (self.dense, set[int]())}
        if self._latent_model:
            self._searches[self._latent_model] = (self.latents, set())

    def _take(self, scope: Scope, ids: list[int]) -> None:
        wanted = [column for column in memories.c if column.name not in ("metadata", "key", "source")]
        for record in scope.connection.execute(select(*wanted).where(memories.c.id.in_(ids)).order_by(memories.c.id)):
            if record.role == DERIVED:  # it only repeats its sources
                continue
            row = self._row_of.get(record.id)
            if row is None or self._columns["digest"][row] != record.digest:
                row = self._append(record, row)
            self._columns["current"][row] = record.superseded_by is None
        for model, (search, filled) in self._searches.items():
            missing = [i for i in ids if i in self._row_of and self._row_of[i] not in filled]
            query = select(vectors).where(vectors.c.memory_id.in_(missing), vectors.c.model == model)
            if found := scope.connection.execute(query).all():
                rows = [self._row_of[record.memory_id] for record in found for _ in range(record.shape[0])]
                data = np.frombuffer(b"".join(record.data for record in found), np.float16)
                search.add(rows, data.reshape(len(rows), -1).astype(np.float32))
                filled.update(rows)

    def _append(self, record: Row[Any], replaced: int | None) -> int:
        row, columns = self.size, self._columns
        if row == len(columns["id"]):
            columns.update({name: np.resize(values, 2 * row) for name, values in columns.items()})
        before, after = self._last_in.get(record.session_id, NOWHERE), NOWHERE
        if replaced is not None:
            before, after = columns["before"][replaced], columns["after"][replaced]
            columns["alive"][replaced] = False
        while before != NOWHERE and not columns["alive"][before]:
            before = columns["before"][before]
        terms, event = record.terms.split(), periods.find(record.text, record.said_on)
        lean = sum((word in _ME) - (word in _YOU) for word in _LETTERS.findall(record.text.lower()))
        values = {
            "id": record.id,
            "digest": record.digest,
            "said_at": record.said_at.replace(tzinfo=UTC).timestamp(),
            "utc_offset": record.utc_offset,
            "session": self._sessions.setdefault(record.session_id or record.id, len(self._sessions)),
            "speaker": self.speakers.setdefault(record.speaker, len(self.speakers)),
            "before": before,
            "after": after,
            "event_first": (event.first - record.said_on).days if event else 0,
            "event_last": (event.last - record.said_on).days if event else 0,
            "alive": True,
            "is_fact": record.is_fact,
            "assistant": record.role == "assistant",
            "asks": "?" in record.text,
            "dated": event is not None,
            "numbered": bool(_NUMBER.search(record.terms)),
            "personal": (lean > 0) - (lean < 0),
            "length": len(terms),
        }
        for name, value in values.items():
            columns[name][row] = value
        self._link(before, row)
        self._link(row, after)
        if record.session_id and after == NOWHERE:
            self._last_in[record.session_id] = row
        self.keywords.add(row, terms)
        self._row_of[record.id] = row
        self.size += 1
        return row

    def _drop(self, row: int) -> None:
        self._columns["alive"][row] = False
        self._link(self._columns["before"][row], self._columns["after"][row])

    def _link(self, first: int, second: int) -> None:
        if first != NOWHERE:
            self._columns["after"][first] = second
        if second != NOWHERE:
            self._columns["before"][second] = first


class Indexes:
    """Loads a user's index on first use, and lets it go when they fall idle or others need the room."""

    def __init__(self, latent_model: str | None) -> None:
        self._latent_model = latent_model
        self._loaded: OrderedDict[str, Index] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, user: str) -> bool:
        return user in self._loaded

    @contextmanager
    def current(self, scope: Scope) -> Iterator[Index]:
        with self._lock:
            index = self._loaded.pop(scope.user, None) or Index(self._latent_model)
            index.used_at = time.monotonic()
            self._loaded[scope.user] = index
        with index.lock:
            index.follow(scope)
            yield index

    def warm(self, scope: Scope) -> None:
        with self.current(scope):
            self.evict()

    def drop(self, user: str) -> None:
        with self._lock:
            self._loaded.pop(user, None)

    def evict(self) -> None:
        with self._lock:
            rows = sum(index.size for index in self._loaded.values())
            for user, index in list(self._loaded.items())[
                :-1
            ]:  # the last to be used stays, as a home's one user should
                if rows > MOST_ROWS or time.monotonic() - index.used_at > IDLE_SECONDS:
                    rows -= self._loaded.pop(user).size
