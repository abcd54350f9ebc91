"""The choice of what to say first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from llm_adapters.protocol import Message
from memory import sentences
from memory.reader import Reader
from memory.service import MemoryService
from memory.words import terms
from runtime.first import chat, commands, corrections, phrases, recount, wording
from runtime.first.kinds import Kinds
from runtime.first.lookup import LONGEST_QUERY, last_told, look_up
from runtime.first.plan import Plan, Turn, saying
from runtime.first.questions import UNSURE, Questions
from runtime.first.statements import Statements
from runtime.trace import Trace

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

LONGEST_COMMAND = 300
WHICH_PART = "I'm not sure which part to change. Could you say the whole thing again?"
GREETING = "Hello! What's on your mind?"


class Responder:
    def __init__(self, memory: MemoryService, local: "LocalModel", reader: Reader, kinds: Kinds) -> None:
        self._memory, self._local, self._reader, self._kinds = memory, local, reader, kinds
        self._questions = Questions(memory, local, reader, kinds)
        self._statements = Statements(memory, local, reader, kinds)

    async def warm(self) -> None:
        await self.prepare(())
        await self._reader.read([("Who is here?", "Clarion is here.")])

    async def prepare(self, history: Sequence[Message]) -> None:
        """Have the local model read the latest exchange, so that a turn pays only for its own words."""
        for personal in (False, True):
            await self._local.prime(chat.prompt(personal, history[-2:] if personal else ()), background=True)

    async def plan(self, turn: Turn, trace: Trace) -> Plan:
        answers = phrases.question_answered(turn.last_reply, turn.text)
        return replace(await self._choose(turn, trace), answers=answers, asks=sentences.asks(turn.text))

    async def _choose(self, turn: Turn, trace: Trace) -> Plan:
        if not turn.text:  # the client asks for a greeting, or for what follows a tool's result
            return Plan(deep="needed", fallback=saying(UNSURE)) if turn.has_deep else Plan(GREETING)
        if turn.language != "en":
            return await self._in_other_language(turn, trace)
        if len(turn.text) <= LONGEST_COMMAND and (
            plan := await commands.obey(self._memory, turn)
            or await recount.recount(self._memory, turn)
            or await self._correct(turn, trace)
            or await self._small_talk(turn)
            or self._questions.go_on(turn)
        ):
            return plan
        asked = [part for part in sentences.split(turn.text) if sentences.asks(part)]
        if asked and not phrases.REMEMBER.match(turn.text):
            return await self._questions.plan(turn, asked, trace)
        return await self._statements.plan(turn, trace)

    async def _correct(self, turn: Turn, trace: Trace) -> Plan | None:
        """Mend the fact that the last reply told; or take the previous line again as it was meant."""
        if not (correction := corrections.find(turn.text, invited=turn.last_reply.startswith(phrases.WHAT_INSTEAD))):
            return None
        asked_for_it = correction.misheard and sentences.asks(turn.last_line)
        for fact in [] if asked_for_it else (await last_told(self._memory, turn))[:1]:
            mendable = fact.role == "user" and not fact.superseded_by
            if mendable and (meant := correction.of(wording.tidy(fact.text))) is not None:
                return Plan(wording.updated(meant), keep=meant, supersedes=(fact.id,)) if meant else Plan(WHICH_PART)
        kept = turn.last_kept()
        if not (meant := correction.of(kept.text if kept else turn.last_line)):
            return None if meant is None else Plan(WHICH_PART)
        plan = Plan(wording.sentence(f"Sorry, {wording.turned(wording.tidy(meant))}"), keep=meant)
        if sentences.asks(meant):
            plan = await self._choose(replace(turn, text=meant, history=(), last_used=()), trace)
        wrong = (kept.id,) if kept else ()
        if kept and correction.misheard:
            return replace(plan, corrects=True, erase=await commands.erasure_of(self._memory, turn, [kept], undo=True))
        return replace(plan, corrects=True, supersedes=wrong)  # it was really said, so it stays as history

    async def _small_talk(self, turn: Turn) -> Plan | None:
        if not (replies := await self._kinds.small_talk(turn.text)):
            return None
        reply = wording.varied(replies, turn.text, turn.last_reply)
        # It may have been the answer to a question, or have said more than it seemed to: capture decides.
        keep = "" if sentences.asks(turn.text) else turn.text
        return Plan(reply, deep="optional", keep=keep, used=turn.last_used * (reply == phrases.WHAT_INSTEAD))

    async def _in_other_language(self, turn: Turn, trace: Trace) -> Plan:
        """The checks read only English, so the local side says nothing but the user's own words."""
        hits = await look_up(self._memory, turn, turn.text, trace)
        near = [hit for hit in hits if set(terms(turn.text)) & set(terms(hit.memory.text))][:1]
        if not turn.text.endswith(("?", "？")):
            near, quoted = [], "OK."
        else:
            quoted = f"“{near[0].memory.text[:LONGEST_QUERY]}”" if near else "I don't know that."
        plan = Plan(keep=turn.text, hits=near, used=tuple(hit.memory.id for hit in near))
        return replace(plan, deep="needed", fallback=saying(quoted)) if turn.has_deep else replace(plan, opening=quoted)
