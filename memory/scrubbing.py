"""Clearing deleted bytes from the store's files. The debt is written with the deletion, so no crash loses it."""

import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection, delete, func, insert, select

from memory.schema import owed_scrubs
from memory.sqlite import Sqlite

GIVE_WAY_S = 20  # for so long it stops whenever anyone wants to write; a store that is never quiet must be cleared too
GIVE_UP_S = 30
_PAUSE_S = 0.05


def owe(connection: Connection) -> None:
    """PostgreSQL's deleted rows are autovacuum's to clear: rewriting a table would lock every server out of it."""
    if connection.dialect.name == "sqlite":
        connection.execute(insert(owed_scrubs))


def settle(backend: Sqlite, connection: Connection, asked_at: float) -> bool:
    """Blocks. Returns whether nothing is owed any more; if something is, a later call goes on with it."""
    if not (owed := connection.scalar(select(func.max(owed_scrubs.c.id)))):
        return True
    backend.admit(writing=True)

    def rebuild() -> bool:
        return backend.rebuild(connection, give_way=time.monotonic() - asked_at < GIVE_WAY_S)

    # The log goes first: that takes all but stray copies, even on a disk too full to rebuild the file on.
    empty_log = partial(backend.empty_log, connection)
    if not all(_persist(step, asked_at + GIVE_UP_S) for step in (empty_log, rebuild, empty_log)):
        return False
    connection.execute(delete(owed_scrubs).where(owed_scrubs.c.id <= owed))
    connection.commit()
    return True


def _persist(step: Callable[[], bool], deadline: float) -> bool:
    while not step():
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE_S)
    return True
