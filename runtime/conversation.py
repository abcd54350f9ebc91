"""One caller's conversation. It knows no wire format: a frontend calls its methods and translates its events."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import reduce
from typing import Any

from memory.records import StoreError
from runtime import events
from runtime.call import Caller, Options, Refused
from runtime.duties import Duties
from runtime.events import Emit
from runtime.first.plan import Turn
from runtime.floor import Floor
from runtime.history import History, Item
from runtime.record import Record
from runtime.reply import Reply
from runtime.services import NO_DEEP, Services
from runtime.trace import Trace, now
from voice.audio import RATE, resample
from voice.endpoint import rejoined


@asynccontextmanager
async def converse(
    services: Services, caller: Caller, emit: Emit, hang_up: Callable[[], None] | None = None, resumed: bool = False
) -> AsyncIterator["Conversation"]:
    """Raises `Refused` if the server is full. Leaving stops all the work, and keeps what was said.

    `hang_up` is called between two turns if the server is stopping. `resumed` is as for `Conversation.join`.
    """
    with services.seat():
        async with asyncio.TaskGroup() as tasks:
            conversation = Conversation(services, caller, emit, tasks)
            try:
                await conversation.join(caller, resumed=resumed)
                with services.stopping.waits_for(conversation.replying, hang_up):
                    yield conversation
            finally:
                await conversation.leave()


class Conversation:
    def __init__(self, services: Services, caller: Caller, emit: Emit, tasks: asyncio.TaskGroup) -> None:
        self.caller, self.options = caller, Options(language=services.settings.language)
        self.reply: Reply | None = None
        self.trace = Trace(caller.user, caller.conversation_id)
        self.silent_at = float("-inf")
        self._services, self._emit, self._group = services, emit, tasks
        self._open(caller)
        self._draft: Reply | None = None
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._waiting = False
        self._floor = Floor(self, services, tasks, emit)
        self.configure(self.options)

    @property
    def history(self) -> History:
        return self._record.history

    def replying(self) -> bool:
        return bool(self.reply or self._draft) or now() < self.silent_at

    async def join(self, caller: Caller, off_record: bool | None = None, resumed: bool = True) -> None:
        """Take up that caller's conversation where it was left: off the record if it was, or if `off_record` says so.

        So is one that may be `resumed` and cannot be read.
        """
        await self.leave()
        self._open(caller)
        self._floor.listener.hints = ()
        try:
            left_off = await self._record.load()
        except StoreError:
            left_off = resumed
        asked = self.options.off_record if off_record is None else off_record
        self.configure(replace(self.options, off_record=left_off or asked))
        self._spawn("warm", self._warm())

    async def leave(self) -> None:
        self._waiting = False
        self._floor.clear()
        if self.reply:
            self.cancel()
        expects_reply = self.options.create_response or self.options.detection.mode == "manual"
        if expects_reply and any(item.spoken for item in self.history.unanswered()):
            self.respond()  # only so that the turn is planned, and kept
            self.cancel()
        for task in self._tasks.values():
            task.cancel()
        await self._duties.finish()

    def configure(self, options: Options) -> None:
        self._services.check(options)
        self.withdraw()
        if options.off_record != self.options.off_record:
            self.history.drop_unkept()
        if options.off_record:
            self._floor.go_off_record(from_its_start=False)
        self._record.switch(options.off_record)
        self.options = options
        listener = self._floor.listener
        listener.turns.detection, listener.language = options.detection, options.language

    def _open(self, caller: Caller) -> None:
        services = self._services
        self.caller, self.trace = caller, Trace(caller.user, caller.conversation_id)
        self._record = Record(services.memory, services.backlog(caller.user), caller, self._emit)
        self._duties = Duties(self._record, services.traces, self._emit, self._switch_by_voice)

    def _switch_by_voice(self, off_record: bool) -> None:
        self.configure(replace(self.options, off_record=off_record))
        if off_record:
            self._floor.go_off_record(from_its_start=True)
        self._emit(events.RecordChanged(off_record))

    # Input

    async def hear(self, audio: bytes) -> None:
        await self._floor.listener.feed(audio, self.options.input_format)

    async def commit_audio(self) -> None:
        await self._floor.listener.commit()

    def clear_audio(self) -> None:
        self._floor.clear()

    def add(self, item: Item, after: str | None = None) -> str | None:
        self.withdraw()
        item.unkept = item.role != "system" and (self.options.off_record or self.history.follows_unkept(item))
        return self.history.add(item, after)

    def resend(self, item_id: str) -> bool:
        """The client gives again an item that is here already. Says whether it has had its reply."""
        item = self.history.find(item_id)
        if item.written:
            self._emit(events.Kept([item.id], True))
        if item.role == "user" and item is self.history.items[-1] and not self.reply:
            item.answered = False
        return item.role == "user" and item.answered

    def delete(self, item_id: str) -> None:
        self.withdraw()
        item = self.history.find(item_id)
        self.history.remove([item])
        self._record.delete(item)

    def truncate(self, item_id: str, seconds: float) -> None:
        """The client played only so much of a reply."""
        item = self.history.find(item_id)
        if item.role != "assistant":
            raise Refused("invalid_value", "Only the assistant's audio can be truncated.")
        if self.reply and self.reply.item is item:
            self._finish(self.reply, "cancelled", "client_cancelled", heard_s=seconds)
        elif item.timeline and len(heard := item.timeline.words_until(seconds)) < len(item.text):
            item.text = heard
            if item.stored:
                self._record.save(item)

    # What the floor reports

    def expect_turn(self) -> None:
        self.trace = Trace(self.caller.user, self.caller.conversation_id, spoken=True)
        self._spawn("hints", self._learn_names())

    def speculate(self, text: str, off_record: bool) -> None:
        """The user has paused, so get the reply ready in case they have finished."""
        if not self.reply:
            self._draft = self._draft_for(self._turn(self.options, text, off_record), self.options)

    def withdraw(self) -> None:
        if draft := self._draft:
            self._draft = None
            self._stop(draft)
            self._duties.drop(draft)
            draft.trace.withdraw()

    def take_turn(self, item: Item, seconds: float, speech_ended_at: float) -> None:
        self._emit(events.Heard(item, self.history.add(item), seconds))
        self.trace.zero = speech_ended_at
        self.trace.add("end_of_turn", speech_ended_at)
        if item.answered:
            self.withdraw()
        elif self.options.create_response and self.options.detection.mode != "manual":
            self._waiting = bool(self.reply)
            if not self.reply:
                self.respond()

    # Replies

    def respond(self, options: Options | None = None, metadata: Mapping[str, str] | None = None) -> None:
        """Reply to the user's unanswered items."""
        if self.reply:
            raise Refused("conversation_already_has_active_response", "A response is already in progress.")
        unanswered = self.history.unanswered()
        if not (unanswered and unanswered[-1].spoken) or self.trace.id:
            self.trace = Trace(self.caller.user, self.caller.conversation_id, zero=now())
        options = options or self.options
        reply = self.reply = self._draft_for(self._turn(options), options)
        self._draft, self._waiting = None, False
        previous_id = self.history.add(reply.item)
        if previous_id:
            previous = self.history.find(previous_id)
            previous.steps, previous.shown = reply.deep.steps, reply.deep.given
        self._services.traces.add(reply.trace)
        self._emit(events.ReplyStarted(reply.commit(unanswered), metadata, reply.options.text_only, previous_id))

    def cancel(self, reason: str = "client_cancelled", withdraw: bool = False) -> None:
        """Stop the reply. If it is withdrawn, what it answered becomes the beginning of the next turn."""
        if not self.reply:
            raise Refused("response_cancel_not_active", "Cancellation failed: no response is in progress.")
        self._finish(self.reply, "cancelled", reason, heard_s=0 if withdraw else None, answered=not withdraw)

    def _turn(self, options: Options, latest: str = "", off_record: bool = False) -> Turn:
        """What is known of the turn at once. `Duties` adds what depends on the turns before it."""
        has_deep, asked = self._services.deep_name(options) != NO_DEEP, self.history.unanswered()
        if not (asked or latest):  # a greeting, or what follows a tool's result
            asked, off_record = [item for item in self.history.items[-1:] if item.call], self.options.off_record
        return Turn(
            user=self.caller.user,
            text=reduce(rejoined, [*(item.text for item in asked if not item.call), latest], ""),
            now=self.caller.now(),
            instructions=self.history.instructions(),
            language=options.language,
            has_deep=has_deep,
            has_tools=has_deep and bool(options.tools or (options.remote_tools and self._services.toolbox.acts)),
            off_record=off_record or any(item.unkept for item in asked),
        )

    def _draft_for(self, turn: Turn, options: Options) -> Reply:
        draft, wanted = self._draft, (turn.text, turn.off_record, options, self.trace)
        if draft and (draft.turn.text, draft.turn.off_record, draft.options, draft.trace) == wanted:
            return draft
        self.withdraw()
        reply = Reply(self._services, turn, self.history.context(), options, self.trace, self._forward)
        self._spawn(reply, self._run(reply))
        self._duties.take_on(reply)
        return reply

    def _forward(self, event: events.Event) -> None:
        self._emit(event)
        if isinstance(event, events.Audio) and self.reply:
            self._floor.listener.echo.played(resample(event.samples, self.reply.options.output_format.rate, RATE))

    async def _run(self, reply: Reply) -> None:
        await reply.run()
        self._finish(reply, "failed" if reply.failure else "completed", reply.failure)

    def _finish(
        self,
        reply: Reply,
        status: events.Status,
        reason: str | None = None,
        heard_s: float | None = None,
        answered: bool = True,
    ) -> None:
        self.reply, self.silent_at = None, reply.playout.silent_at
        self._stop(reply)
        if not answered:
            self._duties.drop(reply)
        if not reply.item.text:
            self.history.remove([reply.item])  # the client never learnt of it
        reply.settle(status, heard_s)
        for item in [*reply.asked, reply.item]:
            item.answered = answered
        for call in reply.calls:
            self.history.add(call)
        self._emit(events.ReplyEnded(status, reason, reply.item.text, reply.calls))
        self._spawn("prepare", self._services.responder.prepare())
        if self._waiting:
            self.respond()

    # Background work

    async def _warm(self) -> None:
        with suppress(StoreError):
            await self._services.memory.warm(self.caller.user)

    async def _learn_names(self) -> None:
        with suppress(StoreError):
            self._floor.listener.hints = await self._services.memory.names(self.caller.user)

    def _spawn(self, key: object, work: Coroutine[Any, Any, None]) -> None:
        """Start `work`, in place of any that has the same key."""
        self._stop(key)
        self._tasks[key] = self._group.create_task(work)

    def _stop(self, key: object) -> None:
        if (task := self._tasks.pop(key, None)) and task is not asyncio.current_task():
            task.cancel()
