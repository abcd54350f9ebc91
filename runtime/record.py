"""One conversation's tie to the memory. Writes happen in the background, in order, and never delay a reply."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from memory.records import Exchange, Line, Memory, StoreError
from memory.service import MemoryService
from runtime.backlog import Backlog
from runtime.call import Caller
from runtime.first import phrases
from runtime.first.plan import Erasure, Plan, Turn
from runtime.history import History, Item

CHECK_PATIENCE_S = 0.1


class Record:
    def __init__(self, memory: MemoryService, caller: Caller, on_failure: Callable[[], None]) -> None:
        self.history, self.backlog = History(), Backlog(on_failure)
        self._memory, self._caller, self._user = memory, caller, caller.user
        self._key_facts: str | None = None
        self._erasures = 0
        self._unrecorded: list[Item] = []
        self._capture: asyncio.Task[Memory | None] | None = None

    async def load(self) -> None:
        with suppress(StoreError):
            self._erasures = await self._memory.conversations.erasures(self._user)
            lines = await self._memory.conversations.load(self._user, self._caller.conversation_id)
            self.history = History(Item(x.role, x.text, x.id, used=x.used, answered=True, stored=True) for x in lines)

    async def key_facts(self) -> str:
        """As they stood when first asked for, so that the deep model's cached prompt holds."""
        if self._key_facts is None:
            with suppress(StoreError):
                self._key_facts = await self._memory.briefing(self._user, self._caller.timezone)
        return self._key_facts or ""

    async def drop_forgotten(self) -> bool:
        """Take out of the history what has been erased since the last look, here or elsewhere. Says if anything has."""
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(CHECK_PATIENCE_S):
                erasures = await self._memory.conversations.erasures(self._user)
            if erasures != self._erasures:
                stored = [item for item in self.history.items if item.stored]
                await self.flush()
                kept = {
                    line.id for line in await self._memory.conversations.load(self._user, self._caller.conversation_id)
                }
                self.history.blank([item for item in stored if item.id not in kept])
                self._erasures, self._key_facts = erasures, None
                return True
        return False

    def keep(self, turn: Turn, plan: Plan, asked: Sequence[Item], reply: Item) -> asyncio.Task[Memory | None] | None:
        """Store the turn's lines, and capture the exchange if the plan keeps it."""
        for item in asked:
            item.answered = True
            if plan.corrects:
                item.text = plan.keep  # so that it can be corrected again
        # The request to go off the record counts even if its reply was cut short before it took effect.
        if turn.off_record or phrases.OFF_RECORD.match(turn.text):
            self._unrecorded += [*asked, reply]
            self._capture = None
            return None
        for item in [*asked, reply]:
            self.save(item)
        question = phrases.question_answered(turn.last_reply, turn.text)
        place, answer = self._caller.conversation_id, "" if plan.excuse else reply.text
        exchange = Exchange(
            place,
            plan.keep,
            answer,
            question,
            turn.now,
            self._caller.timezone,
            reply.used,
            plan.always_keep,
            plan.supersedes,
        )
        self._capture = self._memory.capture(self._user, exchange) if plan.keep else None
        if self._capture:
            self._capture.add_done_callback(partial(self._captured, exchange))
        return self._capture

    def resume(self) -> None:
        """Back on the record, no reply may repeat what was said off it."""
        self.history.blank(self._unrecorded)
        self._unrecorded = []

    def last_kept(self) -> Memory | None:
        """The memory that the previous turn made."""
        return self._memory.captured(self._capture) if self._capture else None

    def save(self, item: Item) -> None:
        if item.role in ("user", "assistant") and item.text:
            item.stored = True
            line = Line(item.id, item.role, item.text, item.used)
            self.backlog.add(partial(self._memory.conversations.save, self._user, self._caller.conversation_id, line))
        else:
            self.delete(item)

    def delete(self, item: Item) -> None:
        if item.stored:
            self.backlog.add(
                partial(self._memory.conversations.delete, self._user, self._caller.conversation_id, item.id)
            )

    async def erase(self, erasure: Erasure) -> None:
        await self.backlog.settle()  # a write that came later could bring it back
        if erasure.everything:
            await self._memory.forget_all(self._user)
        else:
            await self._memory.forget(self._user, erasure.ids)
        await self.drop_forgotten()

    async def flush(self) -> None:
        await self.backlog.flush()

    def _captured(self, exchange: Exchange, capture: asyncio.Task[Memory | None]) -> None:
        if not capture.cancelled() and isinstance(capture.exception(), StoreError):
            self.backlog.add(partial(self._capture_again, exchange, capture))

    async def _capture_again(self, exchange: Exchange, failed: asyncio.Task[Memory | None]) -> None:
        await (again := self._memory.capture(self._user, exchange))
        if self._capture is failed:
            self._capture = again
