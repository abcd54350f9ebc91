"""One conversation's tie to the memory. Writes happen in the background, in order, and never delay a reply."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from memory.capture import Held
from memory.records import Erasure, Exchange, Line, Memory, StoreError
from memory.service import MemoryService
from runtime import events
from runtime.backlog import Backlog, Write
from runtime.call import Caller
from runtime.first.plan import Plan, Turn
from runtime.history import Background, History, Item, messages, provenance

LOAD_PATIENCE_S = 1.0
UNCHECKED = -1
Capture = asyncio.Task[Memory | None]


class Record:
    def __init__(self, memory: MemoryService, backlog: Backlog, caller: Caller, emit: events.Emit) -> None:
        self.history, self.backlog = History(), backlog
        self.erasures = 0  # the store's mark when the history was last checked against it
        self._memory, self._conversations, self._emit = memory, memory.conversations, emit
        self._caller, self._user, self._id = caller, caller.user, caller.conversation_id
        self._key_facts: tuple[str, Sequence[int]] | None = None
        self._off_record = False
        self._said: Held | None = None

    async def load(self) -> bool:
        """Take up the history. Says whether the conversation was left off the record. Raises `StoreError`."""
        await self.backlog.flush(LOAD_PATIENCE_S)  # the last call may have only just ended
        waiting = self.backlog.off_record.get(self._id)
        self._off_record = await self._conversations.is_off_record(self._user, self._id) if waiting is None else waiting
        self.erasures = await self._conversations.erasures(self._user)
        self.history = History(map(Item.from_line, await self._conversations.load(self._user, self._id)))
        return self._off_record

    def last_kept(self) -> Memory | None:
        """The memory that the previous turn made."""
        return self._said.memory if self._said else None

    async def drop_forgotten(self) -> None:
        """Take out of the history what has been erased since the last look, here or elsewhere. Raises `StoreError`."""
        if (erasures := await self._conversations.erasures(self._user)) == self.erasures:
            return
        items = self.history.items
        written = [item for item in items if item.written]
        standing, forgotten = await self._conversations.standing(self._user, self._id, provenance(items))
        self.history.blank([item for item in written if item.id not in standing])
        self.history.blank([item for item in items if not forgotten.isdisjoint([*item.sources, *item.given])])
        if erased := [item.id for item in written if not item.written]:
            self._emit(events.Kept(erased, False))
        self.history.drop_unkept()  # nothing says what they drew on
        self.history.drop_steps()
        self.erasures, self._key_facts = erasures, None

    async def background(self, context: Sequence[Item], erasures: int, before: datetime) -> Background:
        """What may be sent to a deep model: only what is known not to have been erased, however long that takes."""
        try:
            await self.drop_forgotten()
            if self._key_facts is None:  # kept as they first stood, so that the provider's cached prompt holds
                briefing = await self._memory.briefed(self._user, self._caller.timezone, before)
                self._key_facts = briefing.text, briefing.ids
        except StoreError:
            unstored = [item for item in context if not (item.written or item.used)]
            return Background(messages(unstored), given=provenance(unstored))
        key_facts, ids = self._key_facts
        return Background(messages(context), key_facts, provenance(context).union(ids), self.erasures != erasures)

    # Keeping

    def keep_words(self, turn: Turn, plan: Plan, asked: Sequence[Item]) -> Capture | None:
        """Store the user's side of a turn. Its lines follow its memory, so a line on disk means that both are."""
        self._said = capture = None
        if plan.keep:
            exchange = replace(
                self._exchange(turn, plan), durability=plan.durability, supersedes=plan.supersedes, states=plan.states
            )
            said = self._said = self._memory.hold(self._user, exchange)
            capture = self._capture(said, partial(self._memory.capture_said, said, exchange))
        for item in asked:
            # A line that makes no memory, such as "What do you know about Ann?", may still name one.
            item.sources, item.given = ((self._said.id,), ()) if self._said else ((), plan.used)
            if plan.corrects:
                item.text = plan.keep  # so that it can be corrected again
            self.save(item)
        return capture

    def keep_reply(self, turn: Turn, plan: Plan, reply: Item) -> Capture | None:
        """Store what was heard of the reply to the words last kept."""
        reply.sources, capture = reply.used, None
        if said := self._said:
            answer = "" if plan.excuse else reply.text.removeprefix(plan.opening * plan.reacts).strip()
            exchange = replace(self._exchange(turn, plan), reply=answer, used=reply.used, given=reply.given)
            held = self._memory.hold(self._user)
            capture = self._capture(held, partial(self._memory.capture_reply, held, exchange, said.id))
            reply.sources += (said.id, held.id)
        self.save(reply)
        return capture

    def keep_nothing(self, items: Sequence[Item]) -> None:
        self._said = None
        for item in items:
            self.delete(item)
            item.unkept = True
        self._emit(events.Kept([item.id for item in items], False))

    def take_back(self, turn: Turn) -> None:
        """Erase the memory that this turn made, unless it only repeated an older one."""
        if said := self._said:
            self._add(partial(self._take_back, said, turn.now), expires=False)

    def save(self, item: Item) -> None:
        if item.role in ("user", "assistant") and item.text:
            item.stored = True
            line = Line(item.id, item.role, item.text, item.used, item.sources, item.given)
            self._add(partial(self._save, item, line))
        else:
            self.delete(item)

    def delete(self, item: Item) -> None:
        if item.stored:
            item.stored = item.written = False
            self._add(partial(self._conversations.delete, self._user, self._id, item.id))

    def switch(self, off_record: bool) -> None:
        """Have the conversation resume in this state."""

        def ended() -> None:
            if self.backlog.off_record.get(self._id) == off_record:
                del self.backlog.off_record[self._id]

        if off_record != self._off_record:
            self._off_record = self.backlog.off_record[self._id] = off_record
            self._add(partial(self._conversations.set_off_record, self._user, self._id, off_record), ended, False)

    # Erasing

    async def erase(self, erasure: Erasure) -> bool:
        """Says whether it is done. If not, it is tried until it is, behind the writes that are waiting."""
        done = False

        async def attempt() -> None:
            nonlocal done
            await self._erase(erasure)
            done = True

        if not (erasure.everything or _unsaved(erasure)):  # it takes nothing that is waiting, so it need not queue
            with suppress(StoreError):
                await attempt()
        if not done:
            self._add(attempt, expires=False)
            await self.backlog.flush()
        return done

    async def _erase(self, erasure: Erasure) -> None:
        if unsaved := _unsaved(erasure):  # they have been written by now
            saved = await self._memory.erasure(self._user, unsaved, undo=erasure.undo)
            self._emit(events.Forgotten((*unsaved, *(await self._memory.erase(self._user, saved)).ids)))
        if (gone := await self._memory.erase(self._user, erasure)).ids:
            self._emit(events.Forgotten(gone.ids))
        self.erasures = UNCHECKED  # lines may have gone though no memory did
        with suppress(StoreError):
            await self.drop_forgotten()

    async def _take_back(self, said: Held, said_at: datetime) -> None:
        if said.memory and said.memory.said_at == said_at:
            await self._erase(await self._memory.erasure(self._user, [said.id], undo=True))

    # The writes themselves

    def _exchange(self, turn: Turn, plan: Plan) -> Exchange:
        return Exchange(self._id, plan.keep, asked=plan.answers, said_at=turn.now, timezone=self._caller.timezone)

    def _capture(self, held: Held, start: Callable[[], Capture]) -> Capture | None:
        """Start now if the store works, so that the next turn's look-ups can wait for it. The backlog retries it."""
        started = [] if self.backlog.failing else [start()]
        self._add(lambda: started.pop() if started else start(), partial(self._memory.release, held))
        return started[0] if started else None

    async def _save(self, item: Item, line: Line) -> None:
        sources = await self._conversations.save(self._user, self._id, line)
        if sources is None:
            self.history.blank([item])
        elif item.stored:  # or it was erased or deleted meanwhile
            item.written, item.sources, item.given = True, sources, ()
        self._emit(events.Kept([item.id], item.written))

    def _add(
        self, make: Callable[[], Awaitable[object]], on_end: Callable[[], object] | None = None, expires: bool = True
    ) -> None:
        self.backlog.add(Write(make, self._warn, on_end, expires))

    def _warn(self) -> None:
        self._emit(events.NotSaved())


def _unsaved(erasure: Erasure) -> list[int]:
    return [memory.id for memory in erasure.asked if memory.id < 0]
