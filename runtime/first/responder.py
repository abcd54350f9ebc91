"""Gate, recall, and the choice of what to say first."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from llm_adapters.protocol import Message
from memory import sentences
from memory.followups import standalone
from memory.reader import Reader
from memory.records import Hit, StoreError
from memory.service import MemoryService
from memory.words import terms
from runtime.first import answers, chat, check, commands, corrections, people, phrases, wording
from runtime.first.kinds import Kinds
from runtime.first.plan import Erasure, Plan, Turn, saying
from runtime.trace import Trace

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

RECALLED = 5
LONGEST_QUERY = 600
LONGEST_COMMAND = 300
LONGEST_READ_BACK_WORDS = 16
NODS = ("Got it", "Okay", "Noted", "All right")
REACTIONS = {
    "good": "Oh, that's good to hear.",
    "bad": "Oh, I'm sorry to hear that.",
    "grief": "I'm so sorry. I'm here if you'd like to talk about it.",
}
NOT_OFF_RECORD = "We're off the record, so I can't keep that. Say, back on the record, and tell me again."
UNSURE = "I'm not sure about that."


class Responder:
    def __init__(self, memory: MemoryService, local: "LocalModel", reader: Reader, kinds: Kinds) -> None:
        self._memory, self._local, self._reader, self._kinds = memory, local, reader, kinds

    async def warm(self) -> None:
        await self.prepare(())
        await self._reader.read([("Who is here?", "Clarion is here.")])

    async def prepare(self, history: Sequence[Message]) -> None:
        """Have the local model read the latest exchange, so that a turn pays only for its own words."""
        for personal in (False, True):
            await self._local.prime(chat.prompt(personal, history[-2:] if personal else ()), background=True)

    async def plan(self, turn: Turn, trace: Trace) -> Plan:
        if not turn.text:  # the client asks for a greeting, or for what follows a tool's result
            return Plan(deep="needed", fallback=saying(UNSURE)) if turn.has_deep else Plan(phrases.GREETING)
        if turn.language != "en":
            return await self._in_other_language(turn, trace)
        if len(turn.text) <= LONGEST_COMMAND and (
            plan := await commands.obey(self._memory, turn) or await self._correct(turn, trace)
        ):
            return plan
        if phrases.fits(phrases.GO_ON, turn.text[:LONGEST_COMMAND]):
            return self._general(turn, "Let me see.")
        asked = [part for part in sentences.split(turn.text) if sentences.asks(part)]
        if phrases.REMEMBER.match(turn.text) or not asked:
            hits = await self._recall(turn, turn.text, trace)
            if trace.gate == "FILLER":
                return Plan(_nod(turn.text, ("Okay.", "All right.")), deep="optional", keep=turn.text)
            return await self._acknowledge(turn, hits)
        question = wording.bare_question(standalone(asked[-1][-LONGEST_QUERY:], turn.lines("user")[1::-1]))
        try:
            hits = await self._recall(turn, question, trace)
        except StoreError:
            if await self._is_private(question, []):
                raise
            hits = []  # a question about the world needs no memory
        return replace(await self._answer(turn, question, hits), keep=turn.text)

    async def _recall(self, turn: Turn, query: str, trace: Trace) -> list[Hit]:
        verdict = await self._memory.classify(turn.text)
        trace.add_gate(verdict)
        if not verdict.search:
            return []
        with trace.span("recall"):
            zone = str(turn.now.tzinfo)
            return await self._memory.recall(
                turn.user, query[-LONGEST_QUERY:], top_k=RECALLED, min_score=0, timezone=zone, facts_only=True
            )

    async def _answer(self, turn: Turn, question: str, hits: list[Hit]) -> Plan:
        answer = await answers.answer(self._reader, question, hits, turn.now)
        drawn_on = [hit for hit in hits if hit.memory.id in answer.used]
        private = answer.beyond_doubt or await self._is_private(question, hits)
        if private and answer.found:
            opening = await self._from_latents(turn, question, drawn_on) or answer.text
            return Plan(opening, deep="optional", hits=drawn_on, used=answer.used)
        if private:
            opening = f"{wording.not_knowing(question)} {answer.text}".strip()
            plan = Plan(opening, deep="optional", hits=drawn_on, used=answer.used)
            # A tool may know what no memory does.
            searching = replace(plan, opening=wording.subject(question), deep="needed", fallback=saying(opening))
            return searching if turn.has_tools else plan
        # General advice could go against what the user has told us, so that comes first.
        if answer.text and phrases.ABOUT_SELF.search(question) and answers.YES_OR_NO.match(question):
            return Plan(answer.text, deep="optional", hits=drawn_on, used=answer.used)
        return self._general(turn, wording.subject(question))

    def _general(self, turn: Turn, lead_in: str) -> Plan:
        words = partial(chat.answer, self._local, turn, UNSURE)
        return Plan(lead_in, deep="needed", fallback=words) if turn.has_deep else Plan(model=words)

    async def _is_private(self, question: str, hits: Sequence[Hit]) -> bool:
        """Whether only the user could have told us, so that a model could only guess."""
        if phrases.seeks_advice(question):
            return False
        named = terms(" ".join([*people.names(question), *re.findall(r"\bthe (\w+)", question)]))
        known = any(set(named).intersection(terms(hit.memory.text)) for hit in hits)
        return bool(phrases.ABOUT_SELF.search(question)) or await self._kinds.is_private(question, known)

    async def _from_latents(self, turn: Turn, question: str, hits: list[Hit]) -> str:
        """CLaRa's wording of the answer, if it is on and the memories bear it out."""
        if not self._memory.clara:
            return ""
        text = "".join([piece async for piece in self._memory.answer(turn.user, question, hits)]).strip()
        new = set(terms(text)) - set(terms(question))
        borne_out = new and check.supported(text, [hit.memory.text for hit in hits])
        return wording.sentence(wording.turned(text)) if borne_out else ""

    async def _acknowledge(self, turn: Turn, hits: list[Hit]) -> Plan:
        """Read a fact back, since it may have been misheard. Leave news and chat to the model."""
        fact = people.named(wording.tidy(turn.text), next(iter(turn.lines("user")), ""))
        told, short = wording.turned(fact.rstrip("?")), len(fact.split()) <= LONGEST_READ_BACK_WORDS
        plan = Plan(deep="optional", keep=turn.text if fact == wording.tidy(turn.text) else fact)
        if order := phrases.REMEMBER.match(turn.text):
            if plan.keep != turn.text:  # "never forget" says how long to keep it
                plan = replace(plan, keep=f"{order[0]} {fact}")
            promise = wording.sentence(f"I'll remember that{f': {told}' if short else ''}")
            return Plan(NOT_OFF_RECORD) if turn.off_record else replace(plan, opening=promise, always_keep=True)
        if hits and not turn.off_record and (outdated := await self._memory.would_replace(turn.user, plan.keep)):
            changed = [hit for hit in hits if hit.memory.id == outdated[0].id]
            return replace(plan, opening=wording.sentence(f"I've updated that: {told}"), hits=changed)
        tone = await self._kinds.tone(fact) if phrases.ABOUT_SELF.search(fact) else "plain"
        nod = _nod(fact, NODS)
        gist = re.split(r",|\. | (?:and|but|because) ", told)[0]
        if tone == "plain" and short and phrases.FACT.match(fact):
            return replace(plan, opening=wording.sentence(f"{nod}, {told}"))
        if tone == "plain" and phrases.FACT.match(fact) and 3 < len(gist.split()) <= LONGEST_READ_BACK_WORDS:
            opening = wording.sentence(f"So {gist}")
        else:
            opening = REACTIONS.get(tone, "")
        if opening and (turn.has_deep or tone == "grief"):
            return replace(plan, opening=opening)
        return replace(plan, opening=opening, model=partial(chat.react, self._local, turn, opening, f"{nod}."))

    async def _correct(self, turn: Turn, trace: Trace) -> Plan | None:
        """Take the previous line again as it was meant, and erase the misheard version."""
        previous = next(iter(turn.lines("user")), "")
        if not 0 < len(previous) <= LONGEST_COMMAND or not (meant := corrections.corrected(previous, turn.text)):
            return None
        plan = await self.plan(replace(turn, text=meant, history=()), trace)
        if not sentences.asks(meant):
            plan = Plan(wording.sentence(f"Sorry, {wording.turned(wording.tidy(meant))}"), keep=meant)
        misheard = await turn.last_kept()
        return replace(plan, corrects=True, erase=Erasure((misheard,)) if misheard else None)

    async def _in_other_language(self, turn: Turn, trace: Trace) -> Plan:
        """The checks read only English, so the local side says nothing but the user's own words."""
        hits = await self._recall(turn, turn.text, trace)
        near = [hit for hit in hits if set(terms(turn.text)) & set(terms(hit.memory.text))][:1]
        if not turn.text.endswith(("?", "？")):
            near, quoted = [], "OK."
        else:
            quoted = f"“{near[0].memory.text[:LONGEST_QUERY]}”" if near else "I don't know that."
        plan = Plan(keep=turn.text, hits=near, used=tuple(hit.memory.id for hit in near))
        return replace(plan, deep="needed", fallback=saying(quoted)) if turn.has_deep else replace(plan, opening=quoted)


def _nod(text: str, nods: Sequence[str]) -> str:
    """Varied, yet the same each time that a turn is planned."""
    return nods[zlib.crc32(text.encode()) % len(nods)]
