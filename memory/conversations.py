"""What was said in each conversation, so that a caller can resume it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from sqlalchemy import ColumnElement, delete, func, select

from memory import drafts, forgetting
from memory.database import Database, Scope, upsert
from memory.records import Line
from memory.schema import lines, tombstones


class Conversations:
    def __init__(self, database: Database, settled: Callable[[str, Iterable[int]], Awaitable[list[int]]]) -> None:
        self._database, self._settled = database, settled

    async def load(self, user: str, conversation_id: str) -> list[Line]:
        drafts.check_name("conversation_id", conversation_id)
        return await self._database.read(user, _load, conversation_id)

    async def erasures(self, user: str) -> int:
        """A number that rises whenever any of the user's memories is forgotten."""
        return await self._database.read(user, _erasures)

    async def save(self, user: str, conversation_id: str, line: Line) -> None:
        """Add the line, or rewrite the one with its id. A line that drew on a forgotten memory is not kept."""
        drafts.check_name("conversation_id", conversation_id)
        line = replace(line, used=tuple(await self._settled(user, line.used)))
        await self._database.write(user, _save, conversation_id, line)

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
    return [Line(row.line_id, row.role, row.text, tuple(row.used)) for row in rows]


def _save(scope: Scope, conversation_id: str, line: Line) -> None:
    if not forgetting.any_forgotten(scope, line.used):
        identity = {"user_id": scope.user, "conversation_id": conversation_id, "line_id": line.id}
        content = {"role": line.role, "text": drafts.storable(line.text), "used": list(line.used)}
        adding = upsert(scope.connection, lines).values(identity | content)
        scope.connection.execute(adding.on_conflict_do_update(index_elements=list(identity), set_=content))


def _delete(scope: Scope, conversation_id: str, line_id: str) -> None:
    scope.connection.execute(delete(lines).where(_of(scope, conversation_id), lines.c.line_id == line_id))
