"""The first response to a question: from the memory if it is about the user, and otherwise from a model."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from memory import sentences
from memory.language import finder
from memory.language.reading import Act, Reading
from memory.records import Hit, StoreError
from memory.service import MemoryService
from memory.words import terms
from runtime.first import answers, chat, check, recount, wording
from runtime.first.lookup import LONGEST_QUERY
from runtime.first.plan import Plan, Turn, saying
from runtime.trace import Trace

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

MOST_ANSWERED = 3
# Wrongly saying "I don't know" does less harm than a guess about someone's life.
WORTH_A_LOOK, PERSONAL = 0.05, 0.3  # chances that only the user could have told it
UNSURE = "I'm not sure about that."
CANNOT_JUDGE = "I don't know what's safe there. Please ask someone qualified, such as a pharmacist."
NO_OTHERS = "Do check for any other allergies."
ALLERGIES = "Who has an allergy or a food intolerance?"
AN_ALLERGY = 0.32  # the least cosine with that


class Questions:
    def __init__(self, memory: MemoryService, local: "LocalModel") -> None:
        self._memory, self._local = memory, local

    async def plan(self, turn: Turn, reading: Reading, trace: Trace) -> Plan:
        question = reading.question or turn.text
        personal = reading.act in (Act.ASK, Act.RECAP, Act.AGENDA, Act.UNTIL) or reading.is_likely(Act.ASK, PERSONAL)
        try:
            plan = await self._from_memory(turn, reading, question[-LONGEST_QUERY:], personal, trace)
        except StoreError:
            if personal or reading.act in (Act.FOOD, Act.RISK):
                raise
            plan = None  # a question about the world needs no memory
        keep = "" if reading.act is Act.MORE else turn.text
        return replace(plan or self._general(turn, question if keep else ""), keep=keep, query=question)

    async def _from_memory(
        self, turn: Turn, reading: Reading, question: str, personal: bool, trace: Trace
    ) -> Plan | None:
        if reading.act is Act.RISK:
            return await self._caution(turn, question, CANNOT_JUDGE)
        if reading.act is Act.FOOD and (warning := await self._caution(turn, question, NO_OTHERS)).used:
            return warning
        if not (personal or reading.is_likely(Act.ASK, WORTH_A_LOOK)):
            return None
        asked = [part for part in sentences.split(question) if part.endswith("?")][-MOST_ANSWERED:]
        found = [
            await answers.answer(self._memory, turn, each, turn.text if reading.states else "", trace)
            for each in (asked if len(asked) > 1 else [question])
        ]
        if told := [each for each in found if each.known]:
            hits = [*{hit.memory.id: hit for each in told for hit in each.hits}.values()]
            text = await self._from_latents(turn, question, hits) or " ".join(dict.fromkeys(each.text for each in told))
            return Plan(text, deep="optional", hits=hits, used=tuple(hit.memory.id for hit in hits), personal=True)
        if personal and turn.has_tools:  # a tool may know what no memory does
            return Plan("Let me check.", deep="needed", fallback=saying(found[-1].text), personal=True)
        return Plan(found[-1].text, deep="optional", personal=True) if personal else None

    async def _caution(self, turn: Turn, question: str, closing: str) -> Plan:
        """Anyone's allergy comes first, and the local model, which says yes as readily as no, is not asked."""
        passages = await self._memory.evidence(turn.user, ALLERGIES, turn.zone)
        told = [(each.memory, text) for each in passages for text in each.standing]
        wanted, *vectors = await asyncio.to_thread(finder.embed, [ALLERGIES, *(text for _, text in told)])
        allergies = [each for each, vector in zip(told, vectors, strict=True) if vector @ wanted >= AN_ALLERGY]
        plan = recount.telling([memory for memory, _ in allergies], " ".join(text for _, text in allergies))
        if turn.has_deep:
            opening = plan.opening or wording.subject(question)
            return replace(plan, opening=opening, deep="needed", fallback=saying(closing))
        return replace(plan, opening=f"{plan.opening} {closing}".strip())

    def _general(self, turn: Turn, question: str) -> Plan:
        local = partial(chat.answer, self._local, turn, question, UNSURE)
        return Plan(wording.subject(question), deep="needed", fallback=local) if turn.has_deep else Plan(model=local)

    async def _from_latents(self, turn: Turn, question: str, hits: list[Hit]) -> str:
        """CLaRa's wording of the answer, if it is on and the memories bear it out."""
        if not self._memory.clara:
            return ""
        text = "".join([piece async for piece in self._memory.answer(turn.user, question, hits)]).strip()
        new = set(terms(text)) - set(terms(question))
        borne_out = new and check.supported(text, [hit.memory.text for hit in hits])
        return wording.sentence(wording.turned(text)) if borne_out else ""
