"""Consolidation, in small transactions, so that it can stop at any point and a second run finds nothing to do."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from sqlalchemy import select

from memory import tidying
from memory.database import EVERYONE, Database
from memory.deriving import Author, Deriving
from memory.records import Idle, Progress
from memory.schema import users

__all__ = ["Author", "Sleep"]

log = logging.getLogger(__name__)

IDLE_AFTER = 600  # seconds


class Sleep:
    def __init__(self, database: Database, idle: Idle) -> None:
        self._database, self._idle = database, idle
        self._stirred, self._stirred_at = asyncio.Event(), time.monotonic()

    async def users(self) -> dict[str, int]:
        """Each with a number that rises when their memory changes."""
        return await self._database.read(EVERYONE, lambda scope: dict(scope.connection.execute(select(users)).all()))

    async def run(self, user: str, author: Author | None, progress: Progress = iter) -> Counter[str] | None:
        """The light pass, and with an `author` the deep one. Counts what was done; None if another process is at it."""
        async with self._database.claim(f"sleep {user}") as ours:
            if not ours:
                return None
            done = await tidying.tidy(self._database, self._idle, user)
            if author:
                done += await Deriving(self._database, self._idle, user, author).run(progress)
            return +done

    async def expire(self) -> None:
        await tidying.expire(self._database)

    def stir(self) -> None:
        self._stirred_at = time.monotonic()
        self._stirred.set()

    @asynccontextmanager
    async def when_idle(self, author: Author, busy: Callable[[], bool]) -> AsyncIterator[None]:
        """Inside it, sleep whenever nothing has stirred for a while, and stop the moment that anything does."""
        watching = asyncio.create_task(self._watch(author, busy))
        try:
            yield
        finally:
            watching.cancel()
            await asyncio.wait([watching])

    async def _watch(self, author: Author, busy: Callable[[], bool]) -> None:
        slept: dict[str, int] = {}

        async def everyone() -> None:
            for user, revision in (await self.users()).items():
                if slept.get(user) != revision and await self.run(user, author) is not None:
                    slept[user] = (await self.users())[user]

        while True:
            await asyncio.sleep(IDLE_AFTER / 10)
            if busy() or time.monotonic() - self._stirred_at < IDLE_AFTER:
                continue
            self._stirred.clear()
            sleeping, woken = asyncio.create_task(everyone()), asyncio.create_task(self._stirred.wait())
            try:
                await asyncio.wait([sleeping, woken], return_when=asyncio.FIRST_COMPLETED)
            finally:
                sleeping.cancel()
                woken.cancel()
                await asyncio.wait([sleeping, woken])
            if not sleeping.cancelled() and (error := sleeping.exception()):
                log.warning("Sleep failed (%s) and will be tried again.", type(error).__name__)
