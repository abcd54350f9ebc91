"""One turn, from the user's words to the last sound."""

import asyncio
import logging
import traceback
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

import numpy as np

from llm_adapters.protocol import Message
from memory.records import StoreError
from runtime import events
from runtime.call import Options, new_id
from runtime.deep.answer import DeepAnswer
from runtime.first.plan import NO_MEMORY, Plan, Turn
from runtime.history import Item
from runtime.playout import CHUNK_S, Playout
from runtime.services import Services
from runtime.trace import Trace, now
from voice import speakable
from voice.audio import Samples

FIRST_WORDS_WAIT_S = 0.2
FIRST_SOUND_WAIT_S = 0.5
# A reply that has sounded for less than this has not been heard, so a caller who speaks is going on with their turn.
UNHEARD_S = 0.25
SLOW_S = 3.5
SLOW = "Give me a moment, I'm still working on it."
NOT_SAVING = "Sorry, I can't save that right now. I'll keep trying."
NOT_ERASED = "Sorry, I can't erase that right now. I'll keep trying."
log = logging.getLogger(__name__)


def explained(error: BaseException) -> str:
    """Log a fault, and give the reason for the client. Most exceptions' own messages may quote the user."""
    cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
    reason = str(cause) if isinstance(cause, StoreError) else f"The reply failed ({type(cause).__name__})."
    log.error("%s\n%s", reason, "".join(traceback.format_tb(cause.__traceback__)))
    return reason


class Reply:
    """Until `commit`, nothing is spoken, stored, billed or executed, and cancelling `run` leaves nothing behind.

    `run` is only the speaking. `Duties` has it `decide`, carries out the plan, and then calls `release`.
    """

    def __init__(
        self, services: Services, turn: Turn, context: Sequence[Item], options: Options, trace: Trace, emit: events.Emit
    ) -> None:
        self.turn, self.context, self.options, self.trace = turn, context, options, trace
        self.plan = Plan(private=True)  # a turn that could not be read may have been a request for privacy
        self.item = Item("assistant", "", spoken=not options.text_only, unkept=turn.off_record)
        self.asked: Sequence[Item] = ()
        self.calls: list[Item] = []
        self.asked_aloud = False
        self.failure: str | None = None
        self.deep = DeepAnswer(services, turn, options, trace, emit)
        self.playout = Playout(options.output_format.rate, lambda samples: emit(events.Audio(samples)))
        self.committed, self.ended = asyncio.Event(), asyncio.Event()
        self._planned, self._released, self._begun = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._services, self._emit = services, emit
        self._clauses: asyncio.Queue[tuple[str, events.Source] | None] = asyncio.Queue()
        self._speech: asyncio.Queue[tuple[str, events.Source, Samples] | None] = asyncio.Queue(1)
        self._first_words: list[str] = []

    @property
    def retractable(self) -> bool:
        """Whether a caller who spoke now would be going on with the same turn."""
        listening = self.trace.spoken and self.options.interrupt_response and self.options.detection.mode != "manual"
        acted = self.deep.steps or self.plan.erase or self.plan.off_record is not None or self.ended.is_set()
        return listening and self.item.spoken and self.playout.heard_s < UNHEARD_S and not acted

    async def decide(self, turn: Turn, with_question: Sequence[Message] | None) -> None:
        """Gate, recall, and what to say first.

        `with_question` is the history with its private lines, which only an answer to an open question may draw on.
        """
        self.turn = turn
        try:
            with self._services.scheduler.live():
                plan = await self._plan_for(replace(turn, history=with_question)) if with_question else None
                if not (plan and (plan.private or (turn.to_keep and plan.keep == turn.to_keep))):
                    plan = await self._plan_for(replace(turn, question_hidden=bool(with_question)))
                self.plan = plan
        except Exception as error:
            self.failure = explained(error)
        self.deep.turn = replace(turn, off_record=turn.off_record or self.plan.private)
        self._planned.set()

    def commit(self, asked: Sequence[Item]) -> str:
        """Make it the reply to these items. Returns its id."""
        self.asked, self.trace.id, self.trace.committed = asked, new_id("resp"), now()
        self.committed.set()
        return self.trace.id

    def release(self, erased: bool) -> None:
        """Let it out, now that the plan has had its effects."""
        if self.plan.forgets and not erased:
            self.plan = replace(self.plan, opening=NOT_ERASED, model=None, deep="none")
        self._released.set()

    def fail(self, reason: str) -> None:
        self.failure = reason
        self._planned.set()
        self._released.set()

    async def run(self) -> None:
        """Returns once it is spoken, or is committed and has a `failure`."""
        with self._services.scheduler.live():
            began = now()
            await self._planned.wait()
            if self.plan.forgets:  # what to say depends on how that goes
                await self._released.wait()
            try:
                if not self.failure:
                    await self._speak(began)
            except Exception as error:
                self.failure = explained(error)
        await self.committed.wait()

    async def underway(self) -> None:
        """Returns once the turn can no longer grow, and storing it would not be ahead of the first sound."""
        while self.retractable:
            await _briefly(self.ended, CHUNK_S)
        await _briefly(self._begun, FIRST_SOUND_WAIT_S)

    def settle(self, status: events.Status, heard_s: float | None) -> None:
        """Leave in `item` only the words that were heard, and the memories behind them."""
        self.trace.status, self.item.used = status, tuple(dict.fromkeys([*self.plan.used, *self.deep.used]))
        self.asked_aloud = status == "completed" or self.item.text.endswith("?")
        if status == "completed":
            self.calls = [Item("assistant", "", call=call, unkept=self.item.unkept) for call in self.deep.calls]
        elif self.item.spoken:
            self.item.text = self.playout.timeline.words_until(self.playout.heard_s if heard_s is None else heard_s)
        self._begun.set()
        self.ended.set()

    async def _plan_for(self, turn: Turn) -> Plan:
        try:
            plan = await self._services.responder.plan(turn, self.trace)
        except StoreError:
            return Plan(NO_MEMORY, deep="optional", keep=turn.text, excuse=True)
        if plan.private or plan.forgets or plan.to_confirm or plan.off_record is not None:
            return replace(plan, private=True)
        promises = plan.durability != "standard" and not await self._services.memory.database.writable(turn.user)
        if promises or (turn.unsaved and plan.keep and not plan.asks):
            return replace(plan, opening=NOT_SAVING, model=None, excuse=True)
        return plan

    async def _speak(self, began: float) -> None:
        async with asyncio.TaskGroup() as stages:
            first = stages.create_task(self._first_response(began))
            stages.create_task(self._synthesise())
            await self._released.wait()  # all so far was speculation
            stages.create_task(self._go_deeper(first, stages))
            self._emit(events.Recalled(self.trace.gate, self.plan.hits))
            await self._play()

    async def _first_response(self, began: float) -> None:
        async with aclosing(self._local_words()) as clauses:
            async for clause in clauses:
                if not self._first_words:
                    self.trace.add("first_response", began)
                self._first_words.append(clause)
                self._clauses.put_nowait((clause, "first"))

    async def _local_words(self) -> AsyncGenerator[str, None]:
        for clause in speakable.split(self.plan.opening, hurry=True):
            yield clause
        if self.plan.model:
            async with aclosing(self.plan.model()) as clauses:
                async for clause in clauses:
                    yield clause

    async def _go_deeper(self, first: asyncio.Task[None], stages: asyncio.TaskGroup) -> None:
        """Add the deep model's sentences, if there are to be any, and mark the end of the reply."""
        adapter = self._services.deep.get(self._services.deep_name(self.options))
        if adapter and self.plan.deep != "none":
            await asyncio.wait([first], timeout=FIRST_WORDS_WAIT_S)
            waiting = stages.create_task(self._admit_slowness())
            async with aclosing(self.deep.sentences(adapter, self.plan, " ".join(self._first_words))) as sentences:
                async for sentence in sentences:
                    waiting.cancel()
                    first.cancel()  # if it is still silent, the deep model speaks alone
                    self._clauses.put_nowait(sentence)
            waiting.cancel()
        await asyncio.wait([first])
        self._clauses.put_nowait(None)

    async def _admit_slowness(self) -> None:
        await asyncio.sleep(SLOW_S)
        if self.plan.deep == "needed" and self.turn.language == "en" and not self.options.text_only:
            self._clauses.put_nowait((SLOW, "first"))

    async def _synthesise(self) -> None:
        voice, rate = self._services.voice_for(self.options), self.options.output_format.rate
        while clause := await self._clauses.get():
            samples: Samples = np.empty(0, np.float32)
            if not self.options.text_only:
                with self.trace.span("tts"):
                    samples = await voice.say(clause[0], self.options.speed, rate)
            await self._speech.put((*clause, samples))
        await self._speech.put(None)

    async def _play(self) -> None:
        self.item.timeline = self.playout.timeline
        while speech := await self._speech.get():
            text, source, samples = speech
            await self.playout.ready()
            opens = not self.item.text
            if opens:
                self.trace.add("first_text" if self.options.text_only else "first_audio", self.trace.zero)
            self.item.text += text if opens else f" {text}"
            self._emit(events.Said(self.item.id, text if opens else f" {text}", source))
            self._begun.set()
            await self.playout.play(text, samples)


async def _briefly(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
