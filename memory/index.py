"""One user's search index, which lives in the process and follows the database."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Row, cast, extract, select

from memory import queries, words
from memory.database import Scope
from memory.encoders import DENSE_MODEL
from memory.language import finder
from memory.records import DERIVED
from memory.schema import RESTORED, TRAITS, memories, tombstones, users, vectors
from memory.signals import Keywords, Vectors

NOWHERE = -1

_COLUMNS = {
    **dict.fromkeys(("id", "digest", "said_at"), np.int64),
    **dict.fromkeys(("utc_offset", "session", "speaker", "before", "after", "event_first", "event_last"), np.int32),
    **dict.fromkeys(("alive", "is_fact", "current", "assistant", "asks", "dated", "numbered"), np.bool_),
    "drawn": np.bool_,  # it has the finder's vectors
    "personal": np.int8,
    "length": np.float32,
}
_RECORDS = select(
    *memories.c["id", "digest", "utc_offset", "session_id", "speaker", "is_fact", "terms", *TRAITS],
    cast(extract("epoch", memories.c.said_at), BigInteger).label("said_at"),
    memories.c.superseded_by.is_(None).label("current"),
    (memories.c.role == "assistant").label("assistant"),
).where(memories.c.role != DERIVED)  # which only repeats its sources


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
        each = [self.keywords.rows(term)[0] for term in words.terms(phrase)]
        if not each or min(map(len, each)) > most:
            return []
        rows = reduce(np.intersect1d, each)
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
        self.finder = Vectors(bound=0.3)
        self.speakers: dict[str, int] = {"": 0}
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(16, kind) for name, kind in _COLUMNS.items()}
        self._row_of: dict[int, int] = {}
        self._last_in: dict[str | None, int] = {}
        self._sessions: dict[str | int, int] = {}

    def _take(self, scope: Scope, ids: list[int]) -> None:
        records = scope.connection.execute(_RECORDS.where(memories.c.id.in_(ids)).order_by(memories.c.id)).all()
        fresh = []
        for record in records:
            if (row := self._row_of.get(record.id)) is not None and self["digest"][row] == record.digest:
                self["current"][row] = record.current
            else:
                fresh.append(record)
        if fresh:
            self._append(fresh)
        self._fill(scope, ids, DENSE_MODEL, self.dense)
        self._fill(scope, ids, finder.identity(), self.finder)
        self["drawn"][[row for row in self.rows(ids) if row in self.finder.held]] = True
        if self._latent_model:
            self._fill(scope, ids, self._latent_model, self.latents)

    def _append(self, records: Sequence[Row[*tuple[Any, ...]]]) -> None:
        """A column at a time, since a whole index loads through here."""
        values: dict[str, Any] = dict(zip(records[0]._fields, zip(*records, strict=True), strict=True))
        ids, sessions, terms = values["id"], values["session_id"], [each.split() for each in values["terms"]]
        values |= {
            "session": [
                self._sessions.setdefault(s or i, len(self._sessions)) for s, i in zip(sessions, ids, strict=True)
            ],
            "speaker": [self.speakers.setdefault(speaker, len(self.speakers)) for speaker in values["speaker"]],
            "length": [*map(len, terms)],
            "alive": True,
            "drawn": False,
            "before": NOWHERE,
            "after": NOWHERE,
        }
        start, self.size = self.size, self.size + len(records)
        if self.size > len(self._columns["id"]):
            self._columns = {name: np.resize(column, 2 * self.size) for name, column in self._columns.items()}
        for name in _COLUMNS:
            self[name][start:] = values[name]
        for row, (memory_id, session, held) in enumerate(zip(ids, sessions, terms, strict=True), start):
            self._place(row, session, replaced=self._row_of.get(memory_id))
            self.keywords.add(row, held)
            self._row_of[memory_id] = row

    def _place(self, row: int, session: str | None, replaced: int | None) -> None:
        """At the end of its conversation, or where its old wording stood."""
        columns, before, after = self._columns, self._last_in.get(session, NOWHERE), NOWHERE
        if replaced is not None:
            before, after = columns["before"][replaced], columns["after"][replaced]
            columns["alive"][replaced] = False
        while before != NOWHERE and not columns["alive"][before]:
            before = columns["before"][before]
        self._link(before, row)
        self._link(row, after)
        if session and after == NOWHERE:
            self._last_in[session] = row

    def _fill(self, scope: Scope, ids: list[int], model: str, search: Vectors) -> None:
        missing = [i for i in ids if i in self._row_of and self._row_of[i] not in search.held]
        query = select(vectors.c.memory_id, vectors.c.shape[0].as_integer(), vectors.c.data)
        if found := scope.connection.execute(
            query.where(vectors.c.memory_id.in_(missing), vectors.c.model == model)
        ).all():
            rows = [self._row_of[memory_id] for memory_id, chunks, _ in found for _ in range(chunks)]
            search.add(rows, np.frombuffer(b"".join(data for _, _, data in found), np.float16).reshape(len(rows), -1))

    def _drop(self, row: int) -> None:
        self._columns["alive"][row] = False
        self._link(self._columns["before"][row], self._columns["after"][row])

    def _link(self, first: int, second: int) -> None:
        if first != NOWHERE:
            self._columns["after"][first] = second
        if second != NOWHERE:
            self._columns["before"][second] = first
