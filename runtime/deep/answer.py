"""Asks the deep model, runs the server's tools for it, and gives the sentences that are worth speaking."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from llm_adapters.protocol import Adapter, AdapterError, Message, Prompt, ToolCall
from memory.records import Erasure, StoreError
from runtime import events
from runtime.call import Options
from runtime.deep import prompt
from runtime.deep.join import Join
from runtime.first import privacy
from runtime.first.plan import Plan, Turn
from runtime.history import Background
from runtime.services import Services
from runtime.tools import Outcome
from runtime.trace import Trace, now
from voice.speakable import Clauses, split

STALL_S = 12.0
MOST_ROUNDS = 5
RECENT_REPLIES = 8
LOST_THREAD = "Sorry, I lost the rest of that answer."
UNFINISHED = "The tool is still running. Do not call it again."
log = logging.getLogger(__name__)


class DeepAnswer:
    """What it leaves: the client's `calls`, the server's own calls and their results as `steps`, the memories
    `used`, all those that the model was `given`, and any erasure `to_confirm`. A tool that has started finishes, even
    if the answer is cancelled."""

    background: Callable[[], Awaitable[Background]]  # set before the turn is planned

    def __init__(self, services: Services, turn: Turn, options: Options, trace: Trace, emit: events.Emit) -> None:
        self.calls: list[ToolCall] = []
        self.steps: list[Message] = []
        self.used: tuple[int, ...] = ()
        self.given: set[int] = set()
        self.spoke = False
        self.to_confirm: Erasure | None = None
        self._services, self.turn, self._options, self._trace, self._emit = services, turn, options, trace, emit
        self._clients = {tool.name for tool in options.tools}
        self._ours = [tool for tool in services.toolbox.offered(options.remote_tools) if tool.name not in self._clients]

    async def sentences(
        self, adapter: Adapter, plan: Plan, said: str
    ) -> AsyncGenerator[tuple[str, events.Source], None]:
        """If the provider fails or has nothing where an answer is needed, the local side finishes."""
        turn, stated = self.turn, plan.deep != "needed"
        personal = stated or plan.personal
        join = Join(turn.text, said, stated, personal, turn.has_tools, turn.lines("assistant")[:RECENT_REPLIES])
        try:
            with self._trace.span("deep_answer"):
                request = await self._prompt(plan, said)
                async with aclosing(self._rounds(adapter, request)) as written:
                    async for sentence in written:
                        if prompt.READ_OUT.search(sentence):
                            break
                        given = (message.text for message in (*request.messages, *self.steps))
                        if text := join.news(sentence, " ".join([request.system, *given])):
                            self.spoke = True
                            yield text, "deep"
        except AdapterError as error:
            log.warning("The deep model failed: %s", error)
            self._trace.deep_error = str(error)
            self._emit(events.DeepFailed(str(error)))
            if self.spoke:
                yield LOST_THREAD, "fallback"
        if self.to_confirm is not None:
            for clause in split(privacy.ask_to_forget(self.to_confirm).opening):
                yield clause, "first"
        elif plan.fallback and not (self.spoke or self.calls):
            async with aclosing(plan.fallback()) as clauses:
                async for clause in clauses:
                    yield clause, "fallback"

    async def _prompt(self, plan: Plan, said: str) -> Prompt:
        turn, memory, zone, recalled = self.turn, self._services.memory, self.turn.zone, ""
        background = await self.background()
        self.given.update(background.given)
        if background.stale:  # the plan may quote what has since been erased
            plan, said = replace(plan, hits=()), ""
        if self._trace.gate == "SEARCH" or plan.used:
            with self._trace.span("deep_recall"), suppress(StoreError):
                found = await memory.recall(turn.user, plan.query or turn.text, timezone=zone, live=True)
                known = {hit.memory.id for hit in plan.hits}
                # The turn's own words may have been stored by now.
                hits = [*plan.hits, *(h for h in found if h.memory.id not in known and h.memory.said_at != turn.now)]
                quoted = await memory.quoted(turn.user, hits, zone, query=turn.text)
                recalled, self.used = quoted.text, tuple(hit.memory.id for hit in hits)
                self.given.update(quoted.ids)
                self._emit(events.Recalled(self._trace.gate, hits))
        return Prompt(
            prompt.system(turn, self._options.instructions, background.key_facts),
            [*background.history, prompt.latest(turn, recalled, said)],
            [*self._ours, *self._options.tools],
            self._options.max_tokens,
        )

    async def _rounds(self, adapter: Adapter, request: Prompt) -> AsyncGenerator[str, None]:
        for _ in range(MOST_ROUNDS):
            cutter, written = Clauses(), ""
            ours: list[ToolCall] = []
            async with aclosing(self._pieces(adapter, request)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, ToolCall):
                        (self.calls if piece.name in self._clients else ours).append(piece)
                        continue
                    written += piece
                    for sentence in cutter.feed(piece):
                        yield sentence
            for sentence in cutter.finish():
                yield sentence
            steps = await self._run(ours)
            if not steps or self.calls or self.to_confirm is not None:
                return
            request = replace(request, messages=[*request.messages, Message("assistant", written), *steps])
        raise AdapterError(f"The deep model was still calling tools after {MOST_ROUNDS} rounds.")

    async def _pieces(self, adapter: Adapter, request: Prompt) -> AsyncGenerator[str | ToolCall, None]:
        began, first = now(), not self.steps
        async with aclosing(adapter.stream(request)) as stream:
            while True:
                try:
                    async with asyncio.timeout(STALL_S):
                        piece = await anext(stream, None)
                except TimeoutError:
                    raise AdapterError(f"The deep model sent nothing for {STALL_S:g} seconds.") from None
                if piece is None:
                    return
                if first:
                    self._trace.add("deep_first_token", began)
                    first = False
                yield piece

    async def _run(self, calls: Sequence[ToolCall]) -> list[Message]:
        earlier = len(self.steps)
        for call in calls:
            self.steps += [Message("assistant", "", call), Message("tool", UNFINISHED, call)]
            with self._trace.span("tool"):
                await asyncio.shield(self._call(call, len(self.steps) - 1))
        return self.steps[earlier:]

    async def _call(self, call: ToolCall, place: int) -> None:
        turn, outcome = self.turn, Outcome("There is no tool of that name.")
        if any(tool.name == call.name for tool in self._ours):
            outcome = await self._services.toolbox.call(turn.user, turn.zone, call, turn.off_record)
        self.steps[place] = Message("tool", outcome.text, call)
        self.used += outcome.used
        self.given.update(outcome.used)
        if outcome.to_forget:
            self.to_confirm = _without_request(outcome.to_forget, turn)


def _without_request(erasure: Erasure, turn: Turn) -> Erasure:
    """The request itself may have been stored by now, and so be listed. It is taken back whatever the answer."""
    asked, along = (tuple(m for m in part if m.said_at != turn.now) for part in (erasure.asked, erasure.along))
    return replace(erasure, ids=tuple(memory.id for memory in (*asked, *along)), asked=asked, along=along)
