"""Background work: filling in the vectors, latents and tags that memories lack.

The queue is the database itself (whatever has no vector from the current model), so a crash loses no job.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, exists, func, or_, select, update

from memory import drafts, encoders, queries, store
from memory.database import EVERYONE, Database, Scope
from memory.encoders import DENSE_MODEL, Floats
from memory.enrich import enrich
from memory.latents import Latents
from memory.records import Idle, Memory, Progress, StoreError
from memory.schema import RESTORED, memories, users, vectors

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

log = logging.getLogger(__name__)

_SLICE = 16
_PROGRESS_EVERY = 512

Job = Callable[[str, list[Memory]], Awaitable[None]]


async def repeat(work: Callable[[], Awaitable[object]], every: float, woken: asyncio.Event) -> None:
    """Until cancelled, whatever fails: now, then `every` so many seconds or as soon as it is `woken`."""
    while True:
        woken.clear()
        try:
            await work()
        except Exception as error:
            cause = error.in_full if isinstance(error, StoreError) else type(error).__name__
            log.warning("Background work is waiting: %s", cause)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(every):
                await woken.wait()


class Backfill:
    def __init__(self, database: Database, idle: Idle, local: "LocalModel | None", latents: Latents | None) -> None:
        self._database, self._idle, self._local, self._latents = database, idle, local, latents
        self._woken = asyncio.Event()
        self._vectors_missing = True  # they are stored with the text, so only a change of model leaves any

    def wake(self) -> None:
        self._woken.set()

    async def run(self, every: float) -> None:
        """Work until cancelled. It looks `every` so many seconds too, for what other processes have stored."""
        await repeat(self._sweep_all, every, self._woken)

    async def pending(self, user: str) -> int:
        """How many of the user's memories recall cannot yet see in full."""
        wanted = [_lacks(DENSE_MODEL)] if self._vectors_missing else []
        wanted += [_lacks(self._latents.model)] if self._latents else []
        pending = await self._database.read(user, _count, or_(*wanted), memories.c.user_id == user) if wanted else 0
        if pending:
            self.wake()
        return pending

    async def reindex(self, user: str, progress: Progress) -> None:
        """In short transactions, so that a server goes on storing and recalling meanwhile."""
        for ids in progress([*queries.batches(await self._database.read(user, queries.all_ids), 4 * _SLICE)]):
            await self._idle()
            if batch := [*(await self._database.read(user, queries.by_id, ids)).values()]:
                made = await asyncio.to_thread(encoders.embed, [memory.text for memory in batch])
                await self._database.write(user, _renew, batch, made)
        await self._database.write(user, _outdate_indexes)
        self.wake()

    async def _sweep_all(self) -> None:
        if self._vectors_missing:
            self._vectors_missing = await self._sweep("Embedding", _lacks(DENSE_MODEL), self._embed, _SLICE) > 0
        if self._latents:
            await self._sweep("Compressing", _lacks(self._latents.model), self._latents.compress, _SLICE)
        if self._local:
            await self._sweep("Tagging", memories.c.untagged == True, partial(self._tag, self._local), 1)  # noqa: E712

    async def _sweep(self, doing: str, wanted: ColumnElement[bool], job: Job, size: int) -> int:
        """One pass, and how many it found to do. What fails is left for the next, and the rest go on."""
        total, done, after = await self._database.read(EVERYONE, _count, wanted), 0, 0
        while total:
            await self._idle()
            if not (found := await self._database.read(EVERYONE, _next, wanted, after, size)):
                break
            for user, batch in found.items():
                try:
                    await self._once(doing, wanted, job, user, batch)
                except StoreError:
                    raise
                except Exception as error:
                    log.warning("%s failed (%s) and will be tried again.", doing, type(error).__name__)
                after, done = max(after, batch[-1].id), done + len(batch)
            if total > _SLICE and (done >= total or done % _PROGRESS_EVERY < size):
                log.info("%s memories: %d of %d", doing, done, max(done, total))
        return total

    async def _once(self, doing: str, wanted: ColumnElement[bool], job: Job, user: str, batch: list[Memory]) -> None:
        """Do what no other process is doing, or has done since the batch was read."""
        async with self._database.claim(f"{doing} {user}") as ours:
            still = wanted & memories.c.id.in_([memory.id for memory in batch])
            if ours and (left := await self._database.read(user, _next, still, 0, len(batch))).get(user):
                await job(user, left[user])

    async def _embed(self, user: str, batch: list[Memory]) -> None:
        made = await asyncio.to_thread(encoders.embed, [memory.text for memory in batch])
        await self._database.write(user, _attach, batch, made)

    async def _tag(self, local: "LocalModel", user: str, batch: list[Memory]) -> None:
        for memory in batch:
            found = await enrich(local, memory.text, classifier=None, max_summary_tokens=0)
            tags = {"emotions": list(found.emotions or ()), "topic": found.topic}
            await self._database.write(user, store.annotate, memory.id, {k: v for k, v in tags.items() if v})


def _lacks(model: str) -> ColumnElement[bool]:
    return ~exists().where(vectors.c.memory_id == memories.c.id, vectors.c.model == model)


def _count(scope: Scope, *wanted: ColumnElement[bool]) -> int:
    return scope.connection.execute(select(func.count()).select_from(memories).where(*wanted)).scalar_one()


def _next(scope: Scope, wanted: ColumnElement[bool], after: int, size: int) -> dict[str, list[Memory]]:
    found: dict[str, list[Memory]] = {}
    query = select(memories).where(wanted, memories.c.id > after).order_by(memories.c.id).limit(size)
    for row in scope.connection.execute(query):
        found.setdefault(row.user_id, []).append(drafts.recorded(row))
    return found


def _attach(scope: Scope, batch: list[Memory], embedded: Floats) -> None:
    standing = queries.unchanged(scope, batch)
    for memory, vector in zip(batch, embedded, strict=True):
        if memory.id in standing:
            store.attach(scope, memory.id, DENSE_MODEL, vector[None])
    store.change(scope, standing)


def _renew(scope: Scope, batch: list[Memory], embedded: Floats) -> None:
    standing = queries.unchanged(scope, batch)
    for memory, vector in zip(batch, embedded, strict=True):
        if memory.id in standing:
            store.renew(scope, standing[memory.id], vector)


def _outdate_indexes(scope: Scope) -> None:
    scope.connection.execute(
        update(users).where(users.c.user_id == scope.user).values(revision=scope.revision + RESTORED)
    )
