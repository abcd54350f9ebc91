"""Reading a user's memories. Every query here is bound to its scope's user."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, Text, cast, false, func, select

from memory import drafts, periods, words
from memory.database import Scope
from memory.records import DERIVED, Filters, History, Memory, NewMemory, UnknownMemory
from memory.schema import labels, links, memories, origins, tombstones

T = TypeVar("T")
NEWEST_FIRST = (memories.c.said_at.desc(), memories.c.id.desc())
_EARLIEST, _LATEST = date(1000, 1, 1), date(9000, 1, 1)
_LARGEST_ID = 2**31 - 1


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Databases limit how many values one statement takes."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def own(scope: Scope, *columns: Any) -> Select[Any]:
    return select(*columns or [memories]).where(memories.c.user_id == scope.user)


def facts(scope: Scope) -> Select[Any]:
    """What the user has stated, and still stands."""
    return own(scope).where(memories.c.is_fact, memories.c.superseded_by.is_(None), memories.c.role != "document")


def fetch(scope: Scope, query: Select[Any]) -> list[Memory]:
    return [drafts.recorded(row) for row in scope.connection.execute(query)]


def by_id(scope: Scope, ids: Iterable[int]) -> dict[int, Memory]:
    # The user is checked here because, given both conditions, SQLite may walk all of the user's rows.
    return {
        row.id: drafts.recorded(row)
        for batch in batches(i for i in ids if 0 < i <= _LARGEST_ID)
        for row in scope.connection.execute(select(memories).where(memories.c.id.in_(batch)))
        if row.user_id == scope.user
    }


def unchanged(scope: Scope, listed: Sequence[Memory]) -> dict[int, Memory]:
    """As they now stand, those that have been neither forgotten nor reworded since they were read."""
    now = by_id(scope, (memory.id for memory in listed))
    return {m.id: now[m.id] for m in listed if m.id in now and now[m.id].text == m.text}


def one(scope: Scope, memory_id: int) -> Memory:
    if found := by_id(scope, [memory_id]):
        return found[memory_id]
    raise UnknownMemory(f"There is no memory {memory_id}.")


def earlier(scope: Scope, ids: Sequence[int]) -> list[Memory]:
    """The memories that these replaced, and those that they replaced in turn, latest first."""
    found: dict[int, Memory] = {}
    while ids:
        older = select(memories.c.id).where(
            memories.c.superseded_by.in_(ids), memories.c.superseded_by != memories.c.id
        )
        step = by_id(scope, set(scope.connection.scalars(older)) - found.keys())
        found |= step
        ids = list(step)
    return list(found.values())


def sources(scope: Scope, memory_id: int) -> list[Memory]:
    """What this memory drew on, oldest first."""
    cited = scope.connection.scalars(select(origins.c.origin_id).where(origins.c.memory_id == memory_id)).all()
    return [memory for _, memory in sorted(by_id(scope, cited).items())]


def latest(scope: Scope, memory: Memory) -> Memory:
    """The end of the chain of memories that replaced this one."""
    seen = {memory.id}
    while (successor := memory.superseded_by) and successor not in seen:
        seen.add(successor)
        memory = by_id(scope, [successor]).get(successor, memory)
    return memory


def count(scope: Scope) -> int:
    return int(scope.connection.execute(own(scope, func.count())).scalar_one())


def page(scope: Scope, filters: Filters, timezone: str, limit: int, offset: int) -> tuple[int, list[Memory]]:
    wanted = conditions(scope, filters, timezone)
    total = scope.connection.execute(own(scope, func.count()).where(*wanted)).scalar_one()
    if offset >= total:
        return total, []
    ids = own(scope, memories.c.id).where(*wanted).order_by(*NEWEST_FIRST).limit(limit).offset(offset)
    order = list(scope.connection.scalars(ids))
    found = by_id(scope, order)
    return total, [found[i] for i in order if i in found]


def passing(scope: Scope, wanted: Sequence[ColumnElement[bool]]) -> NDArray[np.int64]:
    """The ids of those that meet the conditions. Fetched as one string, which is four times as quick as rows."""
    joined = scope.connection.scalar(own(scope, func.aggregate_strings(cast(memories.c.id, Text), " ")).where(*wanted))
    return np.fromstring(joined or "", np.int64, sep=" ")


def conditions(scope: Scope, filters: Filters, timezone: str) -> list[ColumnElement[bool]]:
    columns = {"conversation": "session_id", "source": "source", "role": "role", "durability": "durability"}
    for name in (*columns, "tag", "emotion", "topic"):
        drafts.check_name(name, getattr(filters, name), 4096)
    wanted = [memories.c[column] == value for name, column in columns.items() if (value := getattr(filters, name))]
    for kind in ("tag", "emotion", "topic"):
        if value := getattr(filters, kind):
            wanted.append(memories.c.id.in_(labelled(scope, kind, [value.strip().lower()])))
    if filters.since or filters.until:
        wanted.append(_between(filters.since, filters.until, timezone))
    if search := (filters.search or "").strip():
        sought = [memories.c.terms.contains(f" {term}") for term in sorted(set(words.terms(search)))[:32]]
        plain = " ".join(words.words(search))  # nothing but stop words, or nothing but punctuation
        wanted += sought or [memories.c.text.icontains(plain) if plain else false()]
    return wanted


def labelled(scope: Scope, kind: str, values: Sequence[str]) -> Select[Any]:
    mine = (labels.c.user_id == scope.user, labels.c.kind == kind, labels.c.value.in_(values))
    return select(labels.c.memory_id).where(*mine)


def facets(scope: Scope) -> dict[str, dict[str, int]]:
    """The commonest values of each filter, with their counts."""
    queries = {
        kind: select(labels.c.value, func.count())
        .where(labels.c.user_id == scope.user, labels.c.kind == kind)
        .group_by(labels.c.value)
        for kind in ("emotion", "topic", "tag")
    }
    source = memories.c.source
    queries["source"] = own(scope, source, func.count()).where(source.is_not(None)).group_by(source)
    return {
        kind: dict(scope.connection.execute(query.order_by(func.count().desc()).limit(100)).all())
        for kind, query in queries.items()
    }


def known_keys(scope: Scope, keys: Iterable[str]) -> set[str]:
    """Those that are stored, or were and have been forgotten."""
    given = {drafts.hashed(key): key for key in keys}
    return {
        given[found]
        for table in (memories, tombstones)
        for batch in batches(given)
        for found in scope.connection.scalars(
            select(table.c.key).where(table.c.user_id == scope.user, table.c.key.in_(batch))
        )
    }


def all_ids(scope: Scope) -> list[int]:
    return sorted(scope.connection.scalars(own(scope, memories.c.id)))


def portable(scope: Scope, ids: Sequence[int]) -> list[tuple[Memory, NewMemory]]:
    """Each memory, and what would store it again exactly as it is. What sleep derived is left for it to make again."""
    found = {i: memory for i, memory in by_id(scope, ids).items() if memory.role != DERIVED}
    successors = by_id(scope, {memory.superseded_by or 0 for memory in found.values()})
    older, drew_on = defaultdict(list), defaultdict(list)
    replaced = select(memories.c.superseded_by, memories.c.key).where(memories.c.superseded_by.in_(ids))
    for successor, key in scope.connection.execute(replaced):
        older[successor].append(key)
    cited = select(origins.c.memory_id, memories.c.key).join(memories, memories.c.id == origins.c.origin_id)
    for derived, key in scope.connection.execute(cited.where(origins.c.memory_id.in_(ids))):
        drew_on[derived].append(key)
    recalled_with: dict[int, dict[str, float]] = defaultdict(dict)
    tied = select(links.c.other_id, memories.c.key, links.c.weight).join(memories, memories.c.id == links.c.memory_id)
    for later, key, weight in scope.connection.execute(tied.where(links.c.other_id.in_(ids))):
        recalled_with[later][key] = weight
    pairs = []
    for _, m in sorted(found.items()):
        successor = successors.get(m.superseded_by or 0)
        ties = History(
            tuple(older[m.id]), successor.key if successor else None, tuple(drew_on[m.id]), recalled_with[m.id]
        )
        fields = (m.text, m.role, m.session_id, m.said_at, m.metadata, m.durability)
        pairs.append((m, NewMemory(*fields, source=m.source, key=m.key, history=ties)))
    return pairs


def around(scope: Scope, memory: Memory, reach: int) -> list[Memory]:
    """The turns on either side of a memory in its conversation."""
    if memory.session_id is None or memory.id < 0:
        return []
    same, at = own(scope).where(memories.c.session_id == memory.session_id), memories.c.id
    sides = (same.where(at < memory.id).order_by(at.desc()), same.where(at > memory.id).order_by(at))
    return [turn for side in sides for turn in fetch(scope, side.limit(reach))]


def _between(since: date | None, until: date | None, timezone: str) -> ColumnElement[bool]:
    """Said on those days: the speaker's own days where they are known, or else those of `timezone`."""
    first, last = (min(max(day, _EARLIEST), _LATEST) for day in (since or _EARLIEST, until or _LATEST))
    start, end = (
        datetime.combine(day, time(), periods.zone(timezone)).astimezone(UTC).replace(tzinfo=None)
        for day in (first, last + timedelta(1))
    )
    said, unknown = memories.c.said_at, memories.c.utc_offset == 0
    roughly = said.between(start - timedelta(2), end + timedelta(2))  # this part can use the index
    return roughly & ((unknown & (said >= start) & (said < end)) | (~unknown & memories.c.said_on.between(first, last)))
