"""Forgetting goes by recorded ties, survives a crash, and knows a file's forgotten lines.

Before this, a line was not tied to the memory that it made, nor a reply to the key facts and the history that it was
given: they were found by their words when something was forgotten. Those ties are worked out here, once.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Connection, Integer, Row, Text, column, insert, select, table, update

from memory import periods, sentences, words

revision = "0003"
down_revision = "0002"

_MEMORIES = table("memories", *map(column, ("id", "user_id", "role", "session_id", "source", "text")))
_ORIGINS = table("origins", column("memory_id"), column("origin_id"))
_LINES = table(
    "lines",
    *map(column, ("position", "user_id", "conversation_id", "role", "text")),
    column("used", JSON),
    column("told", JSON),
)
# A code or a name. "May" and "Monday" turn up in any reply.
_TELLING = re.compile(rf"\w*\d\w{{2,}}|\d{{2,}}|(?<=[a-z,] )(?!(?i:{periods.MONTH}|{periods.WEEKDAY})s?\b)[A-ZÀ-Þ]\w+")
_LONGEST_FACT = 400  # characters
_LATEST = 3  # of the facts that hold a name, a reply is tied to the first and to so many of the latest


def upgrade() -> None:
    op.create_table(
        "forgotten_sentences",
        Column("user_id", Text, primary_key=True),
        Column("mark", BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "off_record", Column("user_id", Text, primary_key=True), Column("conversation_id", Text, primary_key=True)
    )
    op.add_column("lines", Column("told", JSON))
    scrubs = op.create_table("owed_scrubs", Column("id", Integer, primary_key=True), sqlite_autoincrement=True)
    connection = op.get_bind()
    if connection.dialect.name == "sqlite" and connection.scalar(select(table("tombstones", column("memory_id")))):
        connection.execute(insert(scrubs).values(id=1))  # an erasure may have been cut short
    for user in connection.scalars(select(_MEMORIES.c.user_id).distinct()).all():
        rows = connection.execute(select(_MEMORIES).where(_MEMORIES.c.user_id == user).order_by(_MEMORIES.c.id)).all()
        said = _Said(row for row in rows if row.role not in ("assistant", "derived", "document"))
        _tie_replies(connection, said, rows)
        _tie_lines(connection, said, user)


class _Said:
    """One user's own memories, by their words."""

    def __init__(self, rows: Iterable[Row[Any]]) -> None:
        self._holding: dict[str, set[int]] = defaultdict(set)
        self._talks: dict[str, set[int]] = defaultdict(set)
        self._copies: dict[int, set[int]] = defaultdict(set)
        self._facts: dict[int, set[str]] = {}
        self._telling: set[str] = set()
        for row in rows:
            self._talks[row.session_id].add(row.id)
            self._copies[words.digest(row.text)].add(row.id)
            for term in words.terms(row.text):
                self._holding[term].add(row.id)
            if len(row.text) < _LONGEST_FACT and (fact := sentences.stated(row.text, row.role)):
                self._facts[row.id] = set(words.terms(fact))
                self._telling |= _telling(fact)
        self._by_rarest: dict[str, list[int]] = defaultdict(list)
        for memory_id, terms in self._facts.items():
            if len(terms) > 1:
                self._by_rarest[min(terms, key=lambda term: len(self._holding[term]))].append(memory_id)

    def made_by(self, text: str, talk: str) -> set[int]:
        """The memories that hold all of this line: as it was said, or restated in its conversation."""
        holders = sorted((self._holding[term] for term in words.terms(text)), key=len)
        return self._copies[words.digest(text)] or (self._talks[talk].intersection(*holders) if holders else set())

    def repeated_in(self, text: str, before: float = float("inf")) -> set[int]:
        """The facts that the text has every word of, or a name or a code of."""
        terms = set(words.terms(text))
        found = {i for term in terms for i in self._by_rarest[term] if i < before and self._facts[i] <= terms}
        for term in (terms & self._telling) | _telling(text):
            holders = sorted(i for i in self._holding[term] if i < before and term in self._facts.get(i, ()))
            found.update(holders[:1], holders[-_LATEST:])
        return found


def _telling(text: str) -> set[str]:
    return set(words.terms(" ".join(_TELLING.findall(text))))


def _tie_replies(connection: Connection, said: _Said, rows: Iterable[Row[Any]]) -> None:
    """Only those that were captured here. An imported reply, which has a source, was given none of this memory."""
    for reply in (row for row in rows if row.role == "assistant" and not row.source):
        tied = set(connection.scalars(select(_ORIGINS.c.origin_id).where(_ORIGINS.c.memory_id == reply.id)))
        if tied and (more := said.repeated_in(reply.text, before=reply.id) - tied):
            connection.execute(insert(_ORIGINS), [{"memory_id": reply.id, "origin_id": origin} for origin in more])


def _tie_lines(connection: Connection, said: _Said, user: str) -> None:
    for line in connection.execute(select(_LINES).where(_LINES.c.user_id == user)).all():
        made = said.made_by(line.text, line.conversation_id) if line.role == "user" else set()
        if more := (made or said.repeated_in(line.text)) - set(line.used):
            tied = update(_LINES).where(_LINES.c.position == line.position)
            connection.execute(tied.values(used=[*line.used, *sorted(more)], told=line.used))
