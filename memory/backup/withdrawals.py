"""What a store has forgotten or revoked. A restore applies it to the backup first, so that none of it comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection, RowMapping, Table, delete, insert, inspect, select, update

from memory import erasing, excerpts, forgetting, queries
from memory.database import Database, Scope, revising
from memory.records import Memory
from memory.schema import access_keys, forgotten_sentences, lines, memories, tombstones, users


@dataclass(frozen=True)
class Withheld:
    """How many of a backup's memories and live keys were left out, and how many memories it is left with."""

    memories: int
    keys: int
    memories_left: int


@dataclass(frozen=True)
class Withdrawals:
    tombstones: Sequence[RowMapping]
    sentences: Sequence[RowMapping]
    revoked_keys: Sequence[RowMapping]

    @classmethod
    def of(cls, store: Connection) -> Self:
        def rows(table: Table, *conditions: Any) -> Sequence[RowMapping]:
            if not inspect(store).has_table(table.name):  # a damaged store may be of an older format
                return []
            return store.execute(select(table).where(*conditions)).mappings().all()

        return cls(
            rows(tombstones), rows(forgotten_sentences), rows(access_keys, access_keys.c.revoked_at.is_not(None))
        )

    def apply(self, backup: Database) -> Withheld:
        """Changes `backup`, which must be a private copy."""
        with backup.connect(writing=True) as connection, connection.begin():
            affected = sorted({row.user_id for row in self.tombstones})
            erased = sum(self._forget(revising(connection, user)) for user in affected)
            self._keep_tombstones(backup, connection)
            everyone = connection.scalars(select(users.c.user_id)).all()
            left = sum(queries.count(Scope(connection, user)) for user in everyone)
            return Withheld(erased, self._revoke(connection), left)

    def _forget(self, scope: Scope) -> int:
        """By key, since the backup may be another store's. A tombstone whose key was dropped has only its id."""
        forgetting.expire(scope)  # first, since what expires gives back what it had replaced
        mine = [row for row in self.tombstones if row.user_id == scope.user]
        ids = {row.memory_id for row in mine if not row.key}
        for batch in queries.batches(row.key for row in mine if row.key):
            ids.update(scope.connection.scalars(queries.own(scope, memories.c.id).where(memories.c.key.in_(batch))))
        excerpts.keep_marks(scope, marks := {row.mark for row in self.sentences if row.user_id == scope.user})
        found = queries.by_id(scope, ids).values()
        rest = {memory.id: text for memory in found if (text := _rest(memory, marks))}
        erased, _ = forgetting.remove(scope, ids, rest, erasing.embed_rest(rest))
        if erased and not queries.count(scope):  # as "forget everything" does
            scope.connection.execute(delete(lines).where(lines.c.user_id == scope.user))
        return len(erased)

    def _keep_tombstones(self, backup: Database, connection: Connection) -> None:
        """Those of memories that the backup never had, so that an import cannot bring them back either."""
        buried = connection.execute(select(tombstones.c.memory_id, tombstones.c.user_id, tombstones.c.key)).all()
        known = {(row.user_id, row.key) for row in buried}
        taken = {row.memory_id for row in buried} | set(connection.scalars(select(memories.c.id)))
        last = max([backup.backend.last_id(connection, memories), *(row.memory_id for row in self.tombstones)])
        added = []
        for row in self.tombstones:
            if row.key and (row.user_id, row.key) not in known:
                free = (last := last + 1) if row.memory_id in taken else row.memory_id
                added.append({**row, "memory_id": free})
        if added:
            connection.execute(insert(tombstones), added)
            backup.backend.set_last_id(connection, memories, last)

    def _revoke(self, connection: Connection) -> int:
        """One that the backup never had is kept too: a store with no key at all would open the server."""
        was_revoked = dict(connection.execute(select(access_keys.c.id, access_keys.c.revoked_at)).all())
        live = [key for key in self.revoked_keys if not was_revoked.get(key.id, True)]
        for key in live:
            connection.execute(update(access_keys).where(access_keys.c.id == key.id).values(revoked_at=key.revoked_at))
        if added := [dict(key) for key in self.revoked_keys if key.id not in was_revoked]:
            connection.execute(insert(access_keys), added)
        return len(live)


def _rest(passage: Memory, forgotten: set[int]) -> str:
    """What stays of a passage that lost only some lines. Nothing, if it went whole."""
    if not excerpts.is_passage(passage) or passage.superseded_by:
        return ""
    kept = [
        rest for line in passage.text.split("\n") if (rest := excerpts.without(passage, line, forgotten)) or not line
    ]
    text = "\n".join(kept).strip("\n")
    return text if text != passage.text.strip("\n") and excerpts.marks(passage, text) else ""
