"""What is particular to keeping the store in a SQLite file."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, text
from sqlalchemy.engine import ExceptionContext

from memory.records import DamagedStore, StoreError

CHECKED_BYTES = 256 * 2**20  # checking a larger file in full would hold up every start
PAGE_BYTES = 8192  # twice the default, with which vectors pack closer and `rebuild` takes a quarter less time
_PATIENCE_MS, _MOMENT_MS = 30_000, 20
_LOOK_EVERY = 5000  # steps of SQLite's virtual machine: about a thousand rows
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Sqlite:
    writers = 1

    def __init__(self, address: URL) -> None:
        self.file = Path(address.database or "").absolute()
        self._damage = ""
        self.engine = create_engine(address, hide_parameters=True, pool_size=8)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "handle_error", self._note_damage)

    @contextmanager
    def inspecting(self) -> Iterator[Connection]:
        """A first look that changes no byte: an ordinary connection folds a crash's log into the file as it closes."""
        log = Path(f"{self.file}-wal")
        logged = log.exists() and log.stat().st_size > 0
        if logged and not (self.file.exists() and self.file.stat().st_size):  # SQLite would delete the log
            raise self._damaged("it is missing or empty, but its log is not")
        if not self.file.exists():
            self.file.touch(mode=0o600)
        uri = f"{self.file.as_uri()}?mode={'ro' if logged else 'rw'}"
        try:
            with closing(sqlite3.connect(uri, 30, uri=True)) as raw:
                small = self.file.stat().st_size <= CHECKED_BYTES
                verdict = raw.execute("PRAGMA quick_check(1)" if small else "SELECT 'ok' FROM sqlite_master").fetchone()
                if verdict not in (None, ("ok",)):
                    raise self._damaged(verdict[0].splitlines()[-1])
                with create_engine("sqlite://", creator=lambda: raw).connect() as connection:
                    yield connection
        except sqlite3.Error as error:
            if _is_damage(error):
                raise self._damaged(str(error)) from None
            raise StoreError(f"Cannot open the memory in {self.file}: {error}") from None

    def admit(self, writing: bool) -> None:
        """What can still be read is served, but nothing is written over damage."""
        if writing and self._damage:
            raise self._damaged(self._damage)

    def exclude_others(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"PRAGMA page_size={PAGE_BYTES}")  # it takes effect in a new file only
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def claim(self, job: int, held: ExitStack) -> bool:
        path = Path(f"{self.file}-{job:08x}.lock")
        while True:
            held.callback(os.close, descriptor := os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            if os.fstat(descriptor).st_nlink:  # or its last holder has just removed it
                held.callback(path.unlink)
                return True

    def last_id(self, connection: Connection, table: Table) -> int:
        return connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}) or 0

    def set_last_id(self, connection: Connection, table: Table, last: int) -> None:
        row = {"name": table.name, "last": last}
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), row)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), row)

    @contextmanager
    def ahead_of_rebuild(self) -> Iterator[None]:
        """Tells a rebuild, in any process, that someone wants to write. The sign is a shared lock on the folder."""
        with self._folder() as folder:
            fcntl.flock(folder, fcntl.LOCK_SH)
            yield

    def rebuild(self, connection: Connection, give_way: bool) -> bool:
        """Secure deletion alone misses the copies that moved rows leave behind. False if it gave way to a writer."""
        raw = connection.connection.driver_connection
        assert raw
        with self._folder() as folder:
            raw.set_progress_handler(partial(_is_wanted, folder) if give_way else None, _LOOK_EVERY)
            try:
                if give_way and _is_wanted(folder):
                    return False
                connection.exec_driver_sql("VACUUM")
            except exc.OperationalError as error:
                if getattr(error.orig, "sqlite_errorcode", 0) != sqlite3.SQLITE_INTERRUPT:
                    raise
                return False
            finally:
                raw.set_progress_handler(None, 0)
        return True

    def empty_log(self, connection: Connection) -> bool:
        """False while someone reads from it. Writers wait for as long as this does, so it waits only a moment."""
        connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()  # the bulk, with no writer held up
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_MOMENT_MS}").close()
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_PATIENCE_MS}").close()

    @contextmanager
    def _folder(self) -> Iterator[int]:
        descriptor = os.open(self.file.parent, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _note_damage(self, context: ExceptionContext) -> None:
        if _is_damage(context.original_exception):
            self._damage = str(context.original_exception)
            raise self._damaged(self._damage)

    def _damaged(self, cause: str) -> DamagedStore:
        trouble = (
            f"is damaged ({cause}), so nothing is written to it. "
            "`clarion restore BACKUP --force` sets it aside and brings a backup back."
        )
        return DamagedStore(f"The memory database {trouble}", f"{self.file} {trouble}")


def _is_wanted(folder: int) -> bool:
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(folder, fcntl.LOCK_UN)
    return False


def _is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute(f"PRAGMA busy_timeout={_PATIENCE_MS}")
    for pragma in ("foreign_keys=ON", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
