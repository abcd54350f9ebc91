"""Opening the database, its transactions, and the threads that keep both off the event loop."""

import asyncio
import logging
import time
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Connection, Table, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from memory import scrubbing, versions
from memory.drafts import check_name
from memory.postgres import Postgres
from memory.records import StoreError
from memory.schema import users
from memory.sqlite import Sqlite

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

FILE_NAME = "memory.sqlite"
EVERYONE = "*"  # the scope's name for a read that is no one user's
SCRUB_PATIENCE_S = 5


@dataclass(frozen=True)
class Scope:
    """A connection on behalf of one user. When it writes, `revision` is the stamp for the rows that it changes."""

    connection: Connection
    user: str
    revision: int = 0


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def revising(connection: Connection, user: str) -> Scope:
    """Begins a user's write, inside a transaction."""
    first = upsert(connection, users).values(user_id=user, revision=1)
    bump = first.on_conflict_do_update(index_elements=["user_id"], set_={"revision": users.c.revision + 1})
    return Scope(connection, user, connection.execute(bump.returning(users.c.revision)).scalar_one())


def url_of(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def backend(data: Path, url: str | None) -> Sqlite | Postgres:
    try:
        address = make_url(url.strip()) if url else URL.create("sqlite", database=str(data / FILE_NAME))
        if address.get_backend_name() in ("postgresql", "postgres"):
            return Postgres(address)
        if address.get_backend_name() == "sqlite" and address.database not in (None, "", ":memory:"):
            return Sqlite(address)
    except (exc.ArgumentError, ValueError):
        pass  # the message could quote a password
    raise StoreError("--database must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE.")


class Database:
    format = versions.CURRENT

    def __init__(self, data: Path, url: str | None = None, create: bool = True) -> None:
        """Brings an older format up to date. A newer, foreign or damaged store is refused untouched."""
        self.backend = backend(data, url)
        self.engine = self.backend.engine
        try:
            with self._explained():
                if create:
                    _make_folder(data)
                elif isinstance(self.backend, Sqlite) and not self.backend.file.exists():
                    raise StoreError(f"There is no memory in {self.backend.file.parent}. Name its folder with --data.")
                self._migrate(create)
        except StoreError:
            self.engine.dispose()
            raise
        # Apart, so that a slow commit never holds up a recall.
        self._readers = ThreadPoolExecutor(8, thread_name_prefix="memory-read")
        self._writers = ThreadPoolExecutor(self.backend.writers, thread_name_prefix="memory-write")
        self._scrubber = ThreadPoolExecutor(1, thread_name_prefix="memory-scrub")

    def __enter__(self) -> Self:
        """For use without an event loop, through `connect`."""
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    async def read(self, user: str, work: Callable[Concatenate[Scope, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        check_name("user_id", user)

        def run() -> T:
            with self.connect() as connection:
                return work(Scope(connection, user), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(self, user: str, work: Callable[Concatenate[Scope, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, on disk when this returns. Cancelling leaves it either whole or undone."""
        check_name("user_id", user)

        def run() -> T:
            with self.connect(writing=True) as connection, connection.begin():
                return work(revising(connection, user), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._writers, run)

    async def writable(self, user: str) -> bool:
        try:
            await self.write(user, lambda _: None)
        except StoreError:
            return False
        return True

    @asynccontextmanager
    async def claim(self, job: str) -> AsyncIterator[bool]:
        """True for one holder at a time, among all the processes that share the store. It ends when its holder dies.

        Look at what is left to do only once it is held: another process may just have done it.
        """
        held = ExitStack()

        def take() -> bool:
            self.backend.admit(writing=True)
            with self._explained():
                return self.backend.claim(zlib.crc32(job.encode()) >> 1, held)

        def release() -> None:
            with suppress(Exception):  # a lost connection has released it already
                taking.exception()
                held.close()

        taking = self._readers.submit(take)
        try:
            yield await asyncio.wrap_future(taking)
        finally:
            await asyncio.shield(asyncio.to_thread(release))

    async def scrub(self) -> bool:
        """Clear deleted bytes from SQLite's files, if any are left. It goes on after a cancel, or a wait in vain.

        Returns whether they are clear. What fails stays owed.
        """
        backend, asked_at = self.backend, time.monotonic()
        if not isinstance(backend, Sqlite):
            return True

        def run() -> bool:
            try:
                with self.connect() as connection:
                    if scrubbing.settle(backend, connection, asked_at):
                        return True
                cause = "Another program keeps the database busy."
            except StoreError as error:
                cause = error.in_full
            log.warning("Forgotten text is still in the store's files, and will be cleared later. %s", cause)
            return False

        scrub = asyncio.get_running_loop().run_in_executor(self._scrubber, run)
        await asyncio.wait([scrub], timeout=SCRUB_PATIENCE_S)
        return scrub.done() and scrub.result()

    async def close(self) -> None:
        await asyncio.to_thread(self._readers.shutdown, cancel_futures=True)
        for stop in (self._writers.shutdown, self._scrubber.shutdown, self.engine.dispose):
            await asyncio.to_thread(stop)

    @contextmanager
    def connect(self, writing: bool = False) -> Iterator[Connection]:
        """Blocks. Whatever goes wrong with the database comes out as a `StoreError`."""
        self.backend.admit(writing)
        turn = self.backend.ahead_of_rebuild() if writing and isinstance(self.backend, Sqlite) else nullcontext()
        with self._explained(), turn, self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise  # the reader of a command's output has left
        except (exc.DBAPIError, exc.TimeoutError, OSError) as error:
            # Only the first line: PostgreSQL's detail lines quote the row.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            if isinstance(self.backend, Sqlite):
                place, harmless = str(self.backend.file), cause
            else:  # its messages name hosts, users and files
                place, harmless = repr(self.engine.url.set(query={})), type(getattr(error, "orig", error)).__name__
            told = getattr(error, "strerror", None) or harmless
            in_full = f"The memory database at {place} failed: {cause}"
            raise StoreError(f"The memory database failed: {told}", in_full) from None

    def _migrate(self, create: bool) -> None:
        with self.backend.inspecting() as connection:
            if (found := versions.read(connection)) == versions.CURRENT:
                return
        if not (found or create):
            raise StoreError("This database holds no memory.")
        with self.engine.connect() as connection:
            self.backend.exclude_others(connection)
            versions.upgrade(connection)
            connection.commit()


def _make_folder(data: Path) -> None:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(data.iterdir()) and data.stat().st_mode & 0o077:  # a folder in other use keeps its mode
        with suppress(PermissionError):  # a mounted volume may belong to someone else
            data.chmod(0o700)
