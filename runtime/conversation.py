"""One caller's conversation. It knows no wire format: a frontend calls its methods and translates its events."""

import asyncio
import logging
import traceback
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import reduce
from typing import Any

from memory.records import StoreError
from runtime import events
from runtime.call import Caller, Options, Refused
from runtime.events import Emit
from runtime.first.plan import Erasure, Plan, Turn
from runtime.floor import Floor
from runtime.history import History, Item
from runtime.record import Record
from runtime.reply import Reply
from runtime.services import NO_DEEP, Services
from runtime.trace import Trace, now
from voice.audio import RATE, resample
from voice.endpoint import rejoined

log = logging.getLogger(__name__)


@asynccontextmanager
async def converse(
    services: Services, caller: Caller, emit: Emit, hang_up: Callable[[], None] | None = None
) -> AsyncIterator["Conversation"]:
    """Raises `Refused` if the server is full. Leaving stops all the work, and keeps what was said.

    `hang_up` is called between two turns if the server is stopping.
    """
    with services.seat():
        async with asyncio.TaskGroup() as tasks:
            conversation = Conversation(services, caller, emit, tasks)
            try:
                await conversation.join(caller)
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
        self._record = Record(services.memory, caller, self._not_saved)
        self._draft: Reply | None = None
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._to_confirm: Erasure | None = None
        self._waiting = False
        self._asked: list[Item] = []
        self._floor = Floor(self, services, tasks, emit)
        self.configure(self.options)

    @property
    def history(self) -> History:
        return self._record.history

    def replying(self) -> bool:
        return bool(self.reply or self._draft) or now() < self.silent_at

    async def join(self, caller: Caller) -> None:
        """Take up that caller's conversation where it was left."""
        await self.leave()
        self.caller, self._record = caller, Record(self._services.memory, caller, self._not_saved)
        self.trace, self._to_confirm = Trace(caller.user, caller.conversation_id), None
        self._floor.listener.hints = ()
        await self._record.load()
        self._spawn("warm", self._warm())

    async def leave(self) -> None:
        self._waiting = False
        self._floor.clear()
        if self.reply:
            self._finish(self.reply, "cancelled", "client_cancelled")
        for task in self._tasks.values():
            task.cancel()
        await self._record.flush()

    def configure(self, options: Options) -> None:
        self._services.check(options)
        self.withdraw()
        self.options = options
        if not options.off_record:
            self._record.resume()
        listener = self._floor.listener
        listener.turns.detection, listener.language = options.detection, options.language

    # Input

    async def hear(self, audio: bytes) -> None:
        await self._floor.listener.feed(audio, self.options.input_format)

    async def commit_audio(self) -> None:
        await self._floor.listener.commit()

    def clear_audio(self) -> None:
        self._floor.clear()

    def add(self, item: Item, after: str | None = None) -> str | None:
        self.withdraw()
        return self.history.add(item, after)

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

    def speculate(self, text: str) -> None:
        """The user has paused, so get the reply ready in case they have finished."""
        if not self.reply:
            self._draft = self._draft_for(self._turn(text), self.options)

    def withdraw(self) -> None:
        if draft := self._draft:
            self._draft = None
            self._stop(draft)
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
        reply = self.reply = self._draft_for(self._turn("", options), options or self.options)
        self._draft, self._waiting, self._asked = None, False, unanswered
        previous_id = self.history.add(reply.item)
        if previous_id:
            self.history.find(previous_id).steps = reply.deep.steps
        self._services.traces.add(reply.trace)
        self._emit(events.ReplyStarted(reply.commit(), metadata, reply.options.text_only, previous_id))

    def cancel(self, reason: str = "client_cancelled", withdraw: bool = False) -> None:
        """Stop the reply. If it is withdrawn, what it answered becomes the beginning of the next turn."""
        if not self.reply:
            raise Refused("response_cancel_not_active", "Cancellation failed: no response is in progress.")
        self._finish(self.reply, "cancelled", reason, heard_s=0 if withdraw else None, answered=not withdraw)

    def _turn(self, latest: str, options: Options | None = None) -> Turn:
        last, options = self.history.last_reply(), options or self.options
        has_deep = self._services.deep_name(options) != NO_DEEP
        return Turn(
            user=self.caller.user,
            text=reduce(rejoined, [*(item.text for item in self.history.unanswered()), latest], ""),
            now=self.caller.now(),
            history=self.history.messages(),
            instructions=self.history.instructions(),
            key_facts=self._record.key_facts,
            language=options.language,
            has_deep=has_deep,
            has_tools=has_deep and bool(options.tools or (options.remote_tools and self._services.toolbox.acts)),
            off_record=options.off_record,
            last_kept=self._record.last_kept,
            last_used=last.used if last else (),
            to_confirm=self._to_confirm,
            unsaved=self._record.backlog.failing,
        )

    def _draft_for(self, turn: Turn, options: Options) -> Reply:
        draft = self._draft
        if draft and (draft.turn.text, draft.options, draft.trace) == (turn.text, options, self.trace):
            return draft
        self.withdraw()
        reply = Reply(self._services, turn, options, self.trace, self._forward)
        self._spawn(reply, self._run(reply))
        return reply

    def _forward(self, event: events.Event) -> None:
        self._emit(event)
        if isinstance(event, events.Audio) and self.reply:
            self._floor.listener.echo.played(resample(event.samples, self.reply.options.output_format.rate, RATE))

    async def _run(self, reply: Reply) -> None:
        try:
            if await self._record.drop_forgotten():
                reply.revise(self.history.messages())
            await reply.run(self._act)
        except Exception as error:
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            # Other exceptions' messages may quote the user.
            reason = str(cause) if isinstance(cause, StoreError) else f"The reply failed ({type(cause).__name__})."
            log.error("%s\n%s", reason, "".join(traceback.format_tb(cause.__traceback__)))
            await reply.committed.wait()
            self._finish(reply, "failed", reason)
        else:
            self._finish(reply, "completed")

    async def _act(self, plan: Plan) -> None:
        self._to_confirm = None
        if plan.off_record is not None:
            self.configure(replace(self.options, off_record=plan.off_record))
            self._emit(events.RecordChanged(plan.off_record))
        if plan.erase:
            await self._record.erase(plan.erase)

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
        item, plan = reply.item, reply.plan
        # A yes counts only if the question was at least begun.
        self._to_confirm = (plan.to_confirm or reply.deep.to_confirm) if answered and item.text.endswith("?") else None
        if not item.text:
            self.history.remove([item])  # the client never learnt of it
        reply.settle(status, heard_s)
        calls = [Item("assistant", "", call=call) for call in reply.deep.calls if status == "completed"]
        for call in calls:
            self.history.add(call)
        self._emit(events.ReplyEnded(status, reason, item.text, calls))
        if answered:
            self._keep(reply)
        self._spawn("prepare", self._services.responder.prepare(self.history.messages()))
        if self._waiting:
            self.respond()

    def _keep(self, reply: Reply) -> None:
        began, turn = now(), replace(reply.turn, off_record=reply.turn.off_record or self.options.off_record)
        capture = self._record.keep(turn, reply.plan, self._asked, reply.item)

        def traced(_: object = None) -> None:
            if capture:
                reply.trace.add("capture", began)
            self._services.traces.finish(reply.trace)
            self._emit(events.Traced(reply.trace))

        capture.add_done_callback(traced) if capture else traced()

    # Background work

    def _not_saved(self) -> None:
        self._emit(events.NotSaved())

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
