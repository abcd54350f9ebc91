"""What a committed turn is owed, whatever becomes of its reply: to be planned, acted on, and kept or not."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from memory.records import Erasure, StoreError
from memory.words import terms
from runtime import events
from runtime.history import last_reply, messages
from runtime.record import Record
from runtime.reply import Reply, explained
from runtime.trace import Trace, Traces, now

CHECK_PATIENCE_S = 0.1
BORROWED_FROM = 12  # lines: as far back as the local side looks


class Duties:
    """Turns go through one at a time, so each is planned on all that the earlier ones did."""

    def __init__(self, record: Record, traces: Traces, emit: events.Emit, switch: Callable[[bool], None]) -> None:
        self._record, self._traces, self._emit, self._switch = record, traces, emit, switch
        self._tasks: dict[Reply, asyncio.Task[None]] = {}
        self._to_confirm: Erasure | None = None
        self._to_keep = ""

    def take_on(self, reply: Reply) -> None:
        # Not in the conversation's task group: a hang-up must not cancel it.
        task = self._tasks[reply] = asyncio.create_task(self._carry_out(reply, [*self._tasks.values()]))
        task.add_done_callback(partial(self._ended, reply))

    def drop(self, reply: Reply) -> None:
        """For a draft, or a reply that is still `retractable`. Nothing is left of it."""
        if task := self._tasks.get(reply):
            task.cancel()

    async def finish(self) -> None:
        """Once every reply has ended. Cancelling stops nothing."""
        if self._tasks:
            await asyncio.wait(self._tasks.values())
        await self._record.backlog.flush()

    async def _carry_out(self, reply: Reply, earlier: Sequence[asyncio.Task[None]]) -> None:
        record = self._record
        if earlier:
            await asyncio.wait(earlier)
        with suppress(StoreError, TimeoutError):  # the first words do not wait for the store; the deep model does
            async with asyncio.timeout(CHECK_PATIENCE_S):
                await record.drop_forgotten()
        erasures = record.erasures
        recent = await self._plan(reply)
        await reply.committed.wait()  # all so far was speculation
        await self._act(reply)
        await reply.underway()
        kept = self._keep_words(reply)
        await reply.ended.wait()
        record.erasures = erasures  # so that what was erased during the reply is looked for in the reply too
        self._close(reply, kept, recent)

    async def _plan(self, reply: Reply) -> list[tuple[str, tuple[int, ...]]]:
        """Returns the latest lines that the plan could draw on, each with the memories behind it."""
        record = self._record
        off_record = reply.turn.off_record or any(item.unkept for item in reply.asked)
        # A turn that may be kept is shown nothing that was not.
        context = [item for item in reply.context if off_record or not item.unkept]
        last = last_reply(context)
        turn = replace(
            reply.turn,
            history=messages(context),
            off_record=off_record,
            last_kept=record.last_kept,
            last_used=last.used if last else (),
            to_confirm=self._to_confirm,
            to_keep=self._to_keep,
            after_unkept=any(item.unkept for item in reply.context[-1:]),
            unsaved=record.backlog.failing,
        )
        recent = [(item.text, (*item.sources, *item.given)) for item in context[-BORROWED_FROM:]]
        reply.deep.background = partial(record.background, context, record.erasures, turn.now)
        await reply.decide(turn, messages(reply.context) if turn.to_confirm or turn.to_keep else None)
        return [] if reply.plan.erase else recent  # or the reply to a correction would go with the mishearing

    async def _act(self, reply: Reply) -> None:
        plan, erased = reply.plan, True
        if plan.off_record:  # what has come in since was said after the request
            for item in self._record.history.items:
                item.unkept |= item.role == "user" and item not in reply.context and not item.stored
        if plan.off_record is not None:
            self._switch(plan.off_record)
        if plan.erase:
            erased = await self._record.erase(plan.erase)
        reply.release(erased)

    def _keep_words(self, reply: Reply) -> bool:
        if reply.turn.off_record or reply.plan.private:
            self._record.keep_nothing([*reply.asked, reply.item])
            return False
        began = now()
        if capture := self._record.keep_words(reply.turn, reply.plan, reply.asked):
            capture.add_done_callback(lambda _: reply.trace.add("capture", began))
        return True

    def _close(self, reply: Reply, kept: bool, recent: Sequence[tuple[str, tuple[int, ...]]]) -> None:
        record, turn, plan, item, capture = self._record, reply.turn, reply.plan, reply.item, None
        # An answer counts only if the question was at least begun.
        self._to_confirm = (plan.to_confirm or reply.deep.to_confirm) if reply.asked_aloud else None
        self._to_keep = plan.to_keep if reply.asked_aloud and not turn.off_record else ""
        if kept and reply.deep.to_confirm is not None:  # only the deep model saw that it was a request to forget
            record.take_back(turn)
            record.keep_nothing([*reply.asked, item])
        elif kept:
            # Words that the user did not just say may come from an earlier line.
            borrowed = set(terms(item.text)) - set(terms(turn.text))
            given = {i for text, ids in recent if borrowed.intersection(terms(text)) for i in ids}
            given |= {hit.memory.id for hit in plan.hits} | (reply.deep.given if reply.deep.spoke else set())
            item.given = tuple(given)
            capture = record.keep_reply(turn, plan, item)
        for call in reply.calls:
            call.unkept = item.unkept
        if capture:
            capture.add_done_callback(lambda _: self._traced(reply.trace))
        else:
            self._traced(reply.trace)

    def _traced(self, trace: Trace) -> None:
        self._traces.finish(trace)
        self._emit(events.Traced(trace))

    def _ended(self, reply: Reply, task: asyncio.Task[None]) -> None:
        del self._tasks[reply]
        if not task.cancelled() and (error := task.exception()):
            reply.fail(explained(error))
