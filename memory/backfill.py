"""Background work: filling in the vectors, latents and tags that memories lack.

The queue is the database itself (whatever has no vector from the current model), so a crash loses no job.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, delete, exists, func, select

from memory import drafts, queries, store
from memory.database import Database, Scope
from memory.encoders import Floats
from memory.enrich import enrich
from memory.records import Memory, StoreError
from memory.schema import memories, vectors

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel
    from memory.clara import Clara

log = logging.getLogger(__name__)

_EVERYONE = "*"  # the scope's name for a read that is no one user's
_SLICE = 16
_PROGRESS_EVERY = 512

Job = Callable[[str, list[Memory]], Awaitable[None]]


class Backfill:
    def __init__(
        self, database: Database, idle: Callable[[], Awaitable[None]], local: "LocalModel | None", clara: "Clara | None"
    ) -> None:
        self._database, self._idle, self._local, self._clara = database, idle, local, clara
        self._woken = asyncio.Event()
        self._vectors_missing = True  # they are stored with the text, so only an upgrade or a reindex leaves any

    def wake(self) -> None:
        self._woken.set()

    async def run(self, every: float, then: Callable[[], Awaitable[None]]) -> None:
        """Work until cancelled. It looks `every` so many seconds too, for what other processes have stored."""
        while True:
            self._woken.clear()
            try:
                await then()
                await self._sweep_all()
            except StoreError as error:
                log.warning("Background work is waiting: %s", error)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(every):
                    await self._woken.wait()

    async def pending(self, user: str) -> int:
        """How many of the user's memories recall cannot yet see in full."""
        wanted = _lacks(store.DENSE_MODEL) | _lacks(self._clara.identity) if self._clara else _lacks(store.DENSE_MODEL)
        if pending := await self._database.read(user, _count, wanted, memories.c.user_id == user):
            self._vectors_missing = True
            self.wake()
        return pending

    async def reindex(self, user: str) -> None:
        await self._database.write(user, _rederive)
        await self._sweep("Embedding", _lacks(store.DENSE_MODEL), self._embed, _SLICE)
        self.wake()

    async def compress(self, user: str, batch: list[Memory], background: bool = True) -> None:
        if self._clara:
            made = await self._clara.compress([as_read(memory) for memory in batch], background=background)
            filled = [(m, c.latents, {"mse_loss": float(c.mse_loss)}) for m, c in zip(batch, made, strict=True)]
            await self._database.write(user, _fill, self._clara.identity, filled)

    async def _sweep_all(self) -> None:
        if self._vectors_missing:
            await self._sweep("Embedding", _lacks(store.DENSE_MODEL), self._embed, _SLICE)
            self._vectors_missing = False
        if self._clara:
            await self._sweep("Compressing", _lacks(self._clara.identity), self.compress, _SLICE)
        if self._local:
            await self._sweep("Tagging", memories.c.untagged == True, partial(self._tag, self._local), 1)  # noqa: E712

    async def _sweep(self, doing: str, wanted: ColumnElement[bool], job: Job, size: int) -> None:
        """One pass. What fails is left for the next, and the rest go on."""
        total, done, after = await self._database.read(_EVERYONE, _count, wanted), 0, 0
        while total:
            await self._idle()
            if not (found := await self._database.read(_EVERYONE, _next, wanted, after, size)):
                return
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

    async def _once(self, doing: str, wanted: ColumnElement[bool], job: Job, user: str, batch: list[Memory]) -> None:
        """Do what no other process is doing, or has done since the batch was read."""
        async with self._database.claim(f"{doing} {user}") as ours:
            still = wanted & memories.c.id.in_([memory.id for memory in batch])
            if ours and (left := await self._database.read(user, _next, still, 0, len(batch))).get(user):
                await job(user, left[user])

    async def _embed(self, user: str, batch: list[Memory]) -> None:
        made = await asyncio.to_thread(store.embed, [memory.text for memory in batch])
        filled: list[Any] = [(memory, vector[None], {}) for memory, vector in zip(batch, made, strict=True)]
        await self._database.write(user, _fill, store.DENSE_MODEL, filled)

    async def _tag(self, local: "LocalModel", user: str, batch: list[Memory]) -> None:
        for memory in batch:
            found = await enrich(local, memory.text, classifier=None, max_summary_tokens=0)
            tags = {"emotions": list(found.emotions or ()), "topic": found.topic}
            await self._database.write(user, store.annotate, memory.id, {k: v for k, v in tags.items() if v})


def as_read(memory: Memory) -> str:
    """The form that CLaRa compresses."""
    return f"{memory.role}: {memory.text}"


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


def _fill(scope: Scope, model: str, filled: Sequence[tuple[Memory, Floats, dict[str, float]]]) -> None:
    now = queries.by_id(scope, (memory.id for memory, _, _ in filled))
    for memory, chunks, columns in filled:
        if memory.id in now and now[memory.id].text == memory.text:  # neither forgotten nor reworded meanwhile
            store.attach(scope, memory.id, model, chunks)
            store.change(scope, [memory.id], **columns)


def _rederive(scope: Scope) -> None:
    for ids in queries.batches(queries.all_ids(scope)):
        scope.connection.execute(delete(vectors).where(vectors.c.memory_id.in_(ids)))
        for memory in queries.by_id(scope, ids).values():
            store.rewrite(scope, memory.id, store.revised(memory))
