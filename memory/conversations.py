"""What was said in each conversation, so that a caller can resume it."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, select

from memory import drafts, forgetting, queries
from memory.capture import Captures, ties_of
from memory.database import Database, Scope, upsert
from memory.records import Line
from memory.schema import lines, off_record, tombstones


class Conversations:
    def __init__(self, database: Database, captures: Captures) -> None:
        self._database, self._captures = database, captures

    async def load(self, user: str, conversation_id: str) -> list[Line]:
        drafts.check_name("conversation_id", conversation_id)
        return await self._database.read(user, _load, conversation_id)

    async def erasures(self, user: str) -> int:
        """A number that rises whenever any of the user's memories is forgotten."""
        return await self._database.read(user, _erasures)

    async def standing(self, user: str, conversation_id: str, ids: Collection[int]) -> tuple[set[str], set[int]]:
        """The ids of the conversation's lines, and those of these memories that are forgotten."""
        real = dict(zip(ids, self._captures.current(user, ids), strict=True))
        line_ids, gone = await self._database.read(user, _standing, conversation_id, real.values())
        return line_ids, {i for i in real if real[i] in gone}

    async def save(self, user: str, conversation_id: str, line: Line) -> tuple[int, ...] | None:
        """Add the line, or rewrite the one with its id. Returns the memories that it is now forgotten with.

        A line that drew on a forgotten memory is not kept, and gives None.
        """
        drafts.check_name("conversation_id", conversation_id)
        used, sources, given = [
            tuple(await self._captures.settled(user, ids)) for ids in (line.used, line.sources, line.given)
        ]
        return await self._database.write(
            user, _save, conversation_id, replace(line, used=used, sources=sources, given=given)
        )

    async def is_off_record(self, user: str, conversation_id: str) -> bool:
        drafts.check_name("conversation_id", conversation_id)
        return await self._database.read(user, _is_off_record, conversation_id)

    async def set_off_record(self, user: str, conversation_id: str, off: bool) -> None:
        await self._database.write(user, _set_off_record, conversation_id, off)

    async def delete(self, user: str, conversation_id: str, line_id: str) -> None:
        await self._database.write(user, _delete, conversation_id, line_id)


def _of(scope: Scope, conversation_id: str) -> ColumnElement[bool]:
    return (lines.c.user_id == scope.user) & (lines.c.conversation_id == conversation_id)


def _erasures(scope: Scope) -> int:
    return (
        scope.connection.scalar(select(func.max(tombstones.c.revision)).where(tombstones.c.user_id == scope.user)) or 0
    )


def _load(scope: Scope, conversation_id: str) -> list[Line]:
    rows = scope.connection.execute(select(lines).where(_of(scope, conversation_id)).order_by(lines.c.position))
    return [_line(row) for row in rows]


def _line(row: Row[Any]) -> Line:
    told = tuple(row.used if row.told is None else row.told)
    return Line(row.line_id, row.role, row.text, told, tuple(i for i in row.used if i not in told))


def _standing(scope: Scope, conversation_id: str, ids: Iterable[int]) -> tuple[set[str], set[int]]:
    buried = select(tombstones.c.memory_id).where(tombstones.c.user_id == scope.user)
    found = (scope.connection.scalars(buried.where(tombstones.c.memory_id.in_(b))) for b in queries.batches(ids))
    gone = {memory_id for batch in found for memory_id in batch}
    return set(scope.connection.scalars(select(lines.c.line_id).where(_of(scope, conversation_id)))), gone


def _save(scope: Scope, conversation_id: str, line: Line) -> tuple[int, ...] | None:
    ties = ties_of(scope, line.text, [*line.used, *line.sources], line.given)
    if forgetting.any_forgotten(scope, ties):
        return None
    identity = {"user_id": scope.user, "conversation_id": conversation_id, "line_id": line.id}
    content = {"role": line.role, "text": drafts.storable(line.text), "used": ties, "told": list(line.used)}
    adding = upsert(scope.connection, lines).values(identity | content)
    scope.connection.execute(adding.on_conflict_do_update(index_elements=list(identity), set_=content))
    return tuple(ties)


def _is_off_record(scope: Scope, conversation_id: str) -> bool:
    marked = select(off_record).filter_by(user_id=scope.user, conversation_id=conversation_id)
    return scope.connection.execute(marked).first() is not None


def _set_off_record(scope: Scope, conversation_id: str, off: bool) -> None:
    mark = {"user_id": scope.user, "conversation_id": conversation_id}
    if off:
        scope.connection.execute(upsert(scope.connection, off_record).values(mark).on_conflict_do_nothing())
    else:
        scope.connection.execute(delete(off_record).filter_by(**mark))


def _delete(scope: Scope, conversation_id: str, line_id: str) -> None:
    scope.connection.execute(delete(lines).where(_of(scope, conversation_id), lines.c.line_id == line_id))
