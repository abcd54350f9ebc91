"""Opening the database, its transactions, and the threads that keep both off the event loop."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Table, create_engine, event, func, inspect, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from memory.drafts import check_name
from memory.records import StoreError
from memory.schema import tables, users

P = ParamSpec("P")
T = TypeVar("T")

FILE_NAME = "memory.sqlite"
_MIGRATION_LOCK = 8300


@dataclass(frozen=True)
class Scope:
    """A connection on behalf of one user. When it writes, `revision` is the stamp for the rows that it changes."""

    connection: Connection
    user: str
    revision: int = 0


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


class Database:
    def __init__(self, data: Path, url: str | None = None) -> None:
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(data.iterdir()) and data.stat().st_mode & 0o077:  # a folder in other use keeps its mode
                with suppress(PermissionError):  # a mounted volume may belong to someone else
                    data.chmod(0o700)
            address = make_url(url) if url else URL.create("sqlite", database=str(data / FILE_NAME))
            self._sqlite = address.get_backend_name() == "sqlite"
            if self._sqlite and not (file := Path(address.database or "")).exists():
                file.touch(mode=0o600)
            self.engine = create_engine(address, hide_parameters=True, pool_size=8, pool_pre_ping=not self._sqlite)
        except (OSError, ArgumentError, ImportError) as error:
            raise StoreError(f"Cannot open the memory: {error}") from None
        if self._sqlite:
            event.listen(self.engine, "connect", _configure)
        try:
            self._migrate()
        except StoreError:
            self.engine.dispose()
            raise
        # Apart, so that a slow commit never holds up a recall.
        self._readers = ThreadPoolExecutor(8, thread_name_prefix="memory-read")
        self._writers = ThreadPoolExecutor(1 if self._sqlite else 4, thread_name_prefix="memory-write")

    async def read(self, user: str, work: Callable[Concatenate[Scope, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        check_name("user_id", user)

        def run() -> T:
            with self._connect() as connection:
                return work(Scope(connection, user), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(self, user: str, work: Callable[Concatenate[Scope, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, on disk when this returns. Cancelling leaves it either whole or undone."""
        check_name("user_id", user)

        def run() -> T:
            with self._connect() as connection, connection.begin():
                first = upsert(connection, users).values(user_id=user, revision=1)
                bump = first.on_conflict_do_update(index_elements=["user_id"], set_={"revision": users.c.revision + 1})
                revision = connection.execute(bump.returning(users.c.revision)).scalar_one()
                return work(Scope(connection, user, revision), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._writers, run)

    async def scrub(self) -> None:
        """Leave no deleted byte in SQLite's files. Secure deletion alone misses copies left by moved rows."""
        if self._sqlite:
            await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._writers, self._scrub))

    async def close(self) -> None:
        for stop in (partial(self._readers.shutdown, cancel_futures=True), self._writers.shutdown, self.engine.dispose):
            await asyncio.to_thread(stop)

    def _scrub(self) -> None:
        with self._connect() as connection:
            try:
                connection.exec_driver_sql("VACUUM")
            finally:  # a disk too full to rebuild the file on can still lose its log
                blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            if blocked:
                raise StoreError(
                    "Forgotten, but another program is reading the database, so its log still has the text."
                )

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            # Only the first line: PostgreSQL's detail lines quote the row.
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"The memory database at {self.engine.url!r} failed: {cause}") from None

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "memory:migrations")
        scripts = ScriptDirectory.from_config(config)
        with self._connect() as connection:
            config.attributes["connection"] = connection
            if _format(connection, scripts) == scripts.get_current_head():
                return
            if self._sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if _format(connection, scripts):  # read again under the lock: another process may have got here first
                command.upgrade(config, "head")
            else:
                tables.create_all(connection)
                command.stamp(config, "head")
            connection.commit()


def _format(connection: Connection, scripts: ScriptDirectory) -> str | None:
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise StoreError(f"This memory was written by a newer Clarion (format {found}). Upgrade Clarion to open it.")
    if not found and set(inspect(connection).get_table_names()) & set(tables.tables):
        raise StoreError("This database holds another program's tables. Give Clarion a database of its own.")
    return found


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    for pragma in ("busy_timeout=30000", "foreign_keys=ON", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
