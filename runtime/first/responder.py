"""The choice of what to say first. A turn is read once, and its act decides who plans the reply."""

from dataclasses import replace
from typing import TYPE_CHECKING

from memory import sentences
from memory.language.reading import Act, Reading, read
from memory.records import StoreError
from memory.service import MemoryService
from memory.words import terms
from runtime.first import chat, commands, corrections, privacy, recount, statements
from runtime.first.lookup import LONGEST_QUERY, gate
from runtime.first.plan import NO_MEMORY, Plan, Turn, saying
from runtime.first.privacy import NEARLY_CERTAIN
from runtime.first.questions import UNSURE, Questions
from runtime.trace import Trace

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

GREETING = "Hello! What's on your mind?"
RECALLED = 5
TELLING = (Act.TELL, Act.KEEP, Act.ALWAYS, Act.TODAY, Act.REMIND, Act.MISHEARD, Act.AMEND)
STATING = (*TELLING, Act.YES, Act.NO, Act.CHAT)


class Responder:
    def __init__(self, memory: MemoryService, local: "LocalModel") -> None:
        self._memory, self._local = memory, local
        self._questions = Questions(memory, local)

    async def warm(self) -> None:
        await self.prepare()
        await read(self._memory.model, "Hello.")

    async def prepare(self) -> None:
        """Have the local model read its examples, so that a turn pays only for its own words."""
        await self._local.prime(chat.prompt(()), background=True)

    async def plan(self, turn: Turn, trace: Trace) -> Plan:
        if not turn.text:  # the client asks for a greeting, or for what follows a tool's result
            return Plan(deep="needed", fallback=saying(UNSURE)) if turn.has_deep else Plan(GREETING)
        if turn.language != "en":
            return await self._in_other_language(turn, trace)
        with trace.span("read"):
            reading = await read(self._memory.model, turn.text, turn.last_line, turn.last_reply)
        if reading.act is Act.MISHEARD and reading.wording:
            meant = await read(self._memory.model, reading.wording)
            if meant.act not in TELLING:  # a question or a request, which is simply taken afresh
                turn, reading = replace(turn, text=reading.wording, history=(), last_used=()), meant
        try:
            if plan := await privacy.obey(self._memory, turn, reading):
                return plan
        except StoreError:  # caught here, or the request would wait to be stored like any other words
            return Plan(NO_MEMORY, private=True)
        await gate(self._memory, turn, trace)
        plan = privacy.disclaimed(await self._by_act(turn, reading, trace), turn, reading)
        if not plan.keep and any(map(sentences.stated, sentences.split(turn.text)[:-1])):
            plan = replace(plan, keep=turn.text)  # "My dog is Biscuit. What time is it?"
        return replace(plan, asks=reading.act not in STATING, states=_states(turn, reading))

    async def _by_act(self, turn: Turn, reading: Reading, trace: Trace) -> Plan:
        match reading.act:
            case Act.MISHEARD | Act.AMEND:
                plan = await corrections.plan(self._memory, turn, reading)
            case Act.ECHO | Act.SOURCE | Act.RECAP | Act.AGENDA | Act.SAID:
                plan = await recount.plan(self._memory, turn, reading)
            case _:
                plan = commands.obey(turn, reading)
        if plan:
            return plan
        if reading.act in STATING:
            return statements.plan(turn, reading)
        return await self._questions.plan(turn, reading, trace)

    async def _in_other_language(self, turn: Turn, trace: Trace) -> Plan:
        """The model reads only English, so the local side says nothing but the user's own words."""
        plan, quoted = Plan(keep=turn.text), "OK."
        if await gate(self._memory, turn, trace) and turn.text.endswith(("?", "？")):
            with trace.span("recall"):
                options = {"top_k": RECALLED, "min_score": 0, "timezone": turn.zone, "facts_only": True, "live": True}
                hits = await self._memory.recall(turn.user, turn.text[-LONGEST_QUERY:], **options)
            near = [hit for hit in hits if set(terms(turn.text)) & set(terms(hit.memory.text))][:1]
            quoted = f"“{near[0].memory.text[:LONGEST_QUERY]}”" if near else "I don't know that."
            plan = replace(plan, hits=near, used=tuple(hit.memory.id for hit in near), asks=True)
        return replace(plan, deep="needed", fallback=saying(quoted)) if turn.has_deep else replace(plan, opening=quoted)


def _states(turn: Turn, reading: Reading) -> bool | None:
    """None leaves it to the rule that all stored text goes by, as a long message may tell much before it asks."""
    if reading.states or (reading.act in TELLING and reading.is_likely(reading.act, NEARLY_CERTAIN)):
        return True
    only_asks = reading.is_likely(Act.ASK, NEARLY_CERTAIN) and len(sentences.split(turn.text)) == 1
    return False if only_asks else None
