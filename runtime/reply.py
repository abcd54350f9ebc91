"""One turn, from the user's words to the last sound."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace

import numpy as np

from llm_adapters.protocol import Message
from memory.records import StoreError
from memory.sentences import asks
from runtime import events
from runtime.call import Options, new_id
from runtime.deep.answer import DeepAnswer
from runtime.first.plan import Plan, Turn
from runtime.history import Item
from runtime.playout import Playout
from runtime.services import Services
from runtime.trace import Trace, now
from voice import speakable
from voice.audio import Samples

FIRST_WORDS_WAIT_S = 0.2
SLOW_S = 3.5
SLOW = "Give me a moment, I'm still working on it."
NO_MEMORY = "Sorry, I can't reach my memory right now."
NOT_SAVING = "Sorry, I can't save that right now. I'll keep trying."


class Reply:
    """Until `commit`, nothing is spoken, stored, billed or executed, and cancelling `run` leaves nothing behind."""

    def __init__(self, services: Services, turn: Turn, options: Options, trace: Trace, emit: events.Emit) -> None:
        self.turn, self.options, self.trace = turn, options, trace
        self.plan = Plan(keep=turn.text)
        self.item = Item("assistant", "", spoken=not options.text_only)
        self.deep = DeepAnswer(services, turn, options, trace, emit)
        self.playout = Playout(options.output_format.rate, lambda samples: emit(events.Audio(samples)))
        self.committed = asyncio.Event()
        self._services, self._emit = services, emit
        self._clauses: asyncio.Queue[tuple[str, events.Source] | None] = asyncio.Queue()
        self._speech: asyncio.Queue[tuple[str, events.Source, Samples] | None] = asyncio.Queue(1)
        self._first_words: list[str] = []

    def revise(self, history: Sequence[Message]) -> None:
        """Before it runs, give it a history from which something has just been erased."""
        self.turn = self.deep.turn = replace(self.turn, history=history)

    def commit(self) -> str:
        """Let the reply out. Returns its id."""
        self.trace.id, self.trace.committed = new_id("resp"), now()
        self.committed.set()
        return self.trace.id

    async def run(self, act: Callable[[Plan], Awaitable[None]]) -> None:
        """The turn, up to its capture in `Record.keep`. `act` has the plan's effects before they are announced."""
        with self._services.scheduler.live():
            began = now()
            self.plan = await self._decide()  # gate, recall, and what to say first
            async with asyncio.TaskGroup() as stages:
                first = stages.create_task(self._first_response(began))
                stages.create_task(self._synthesise())
                await self.committed.wait()  # all so far was speculation
                stages.create_task(self._go_deeper(first, stages))
                self._emit(events.Recalled(self.trace.gate, self.plan.hits))
                await act(self.plan)
                await self._play()

    def settle(self, status: events.Status, heard_s: float | None) -> None:
        """Leave in `item` only the words that were heard, and the memories behind them."""
        self.trace.status, self.item.used = status, tuple(dict.fromkeys([*self.plan.used, *self.deep.used]))
        if status != "completed" and self.item.spoken:
            self.item.text = self.playout.timeline.words_until(self.playout.heard_s if heard_s is None else heard_s)

    async def _decide(self) -> Plan:
        try:
            plan = await self._services.responder.plan(self.turn, self.trace)
        except StoreError:
            return Plan(NO_MEMORY, deep="optional", keep=self.turn.text, excuse=True)
        promises = plan.always_keep and not await self._services.memory.database.writable(self.turn.user)
        if promises or (self.turn.unsaved and plan.keep and not asks(self.turn.text)):
            return replace(plan, opening=NOT_SAVING, model=None, excuse=True)
        return plan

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
            await self.playout.play(text, samples)
