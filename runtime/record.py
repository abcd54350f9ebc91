"""What one conversation writes to the memory: in the background, in order, and never delaying a reply."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from memory.records import Exchange, Line, Memory, StoreError
from memory.service import MemoryService
from runtime.call import Caller
from runtime.first.plan import Erasure
from runtime.history import History, Item

log = logging.getLogger(__name__)


class Record:
    def __init__(self, memory: MemoryService, caller: Caller) -> None:
        self._memory, self._user, self._id = memory, caller.user, caller.conversation_id
        self._last_write: asyncio.Task[None] | None = None
        self._capture: asyncio.Task[Memory | None] | None = None

    async def load(self) -> History:
        lines = await self._memory.conversations.load(self._user, self._id)
        return History(
            Item(line.role, line.text, line.id, used=line.used, answered=True, stored=True) for line in lines
        )

    def capture(self, exchange: Exchange | None) -> asyncio.Task[Memory | None] | None:
        """Called after every turn, with None for one that leaves nothing to keep."""
        self._capture = self._memory.capture(self._user, exchange) if exchange else None
        return self._capture

    async def last_kept(self) -> int | None:
        """The id of the memory that the previous turn made."""
        kept = await asyncio.shield(self._capture) if self._capture else None
        return kept.id if kept else None

    def save(self, item: Item) -> None:
        if item.role in ("user", "assistant") and item.text:
            item.stored = True
            line = Line(item.id, item.role, item.text, item.used)
            self._later(partial(self._memory.conversations.save, self._user, self._id, line))
        else:
            self.delete(item)

    def delete(self, item: Item) -> None:
        if item.stored:
            self._later(partial(self._memory.conversations.delete, self._user, self._id, item.id))

    async def erase(self, erasure: Erasure) -> None:
        await self.flush()
        if erasure.everything:
            await self._memory.forget_all(self._user)
        else:
            await self._memory.forget(self._user, erasure.ids)

    async def forgotten(self, items: Sequence[Item]) -> list[Item]:
        """Those of the items that have been erased from the store, by this conversation or from elsewhere."""
        stored = [item for item in items if item.stored]
        await self.flush()
        kept = {line.id for line in await self._memory.conversations.load(self._user, self._id)}
        return [item for item in stored if item.id not in kept]

    async def flush(self) -> None:
        if self._last_write:
            await asyncio.wait([self._last_write])

    def _later(self, write: Callable[[], Awaitable[None]]) -> None:
        async def after(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await earlier
            try:
                await write()
            except StoreError as error:
                log.error("A line of a conversation was not saved: %s", error)

        # Not in the conversation's task group: a hang-up must not cancel it.
        self._last_write = asyncio.create_task(after(self._last_write))
