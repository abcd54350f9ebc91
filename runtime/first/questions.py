"""The first response to a question: from the memory if it is about the user, and otherwise from a model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from memory import clauses
from memory.followups import standalone
from memory.reader import Reader
from memory.records import Hit, StoreError
from memory.sentences import split, stated
from memory.service import MemoryService
from memory.words import terms, words
from runtime.first import answers, chat, check, grammar, people, phrases, recount, wording
from runtime.first.kinds import Kinds
from runtime.first.lookup import LONGEST_QUERY, in_play, look_up
from runtime.first.plan import Plan, Turn, saying
from runtime.trace import Trace

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

MOST_ANSWERED = 3
UNSURE = "I'm not sure about that."
CANNOT_JUDGE = "I don't know what's safe there. Please ask someone qualified, such as a pharmacist."
ALLERGIES = "allergic allergy intolerant coeliac celiac diabetic pregnant"
NEXT_QUESTION = re.compile(r",? and (?=(?:what|when|where|who|which|how)(?:'s| \w+ \w))", re.IGNORECASE)
TASTES = re.compile(r"\b(love|like|enjoy|adore|hate|obsessed|into|keen|fan|favou?rite|allergic)s?\b", re.IGNORECASE)


class Questions:
    def __init__(self, memory: MemoryService, local: "LocalModel", reader: Reader, kinds: Kinds) -> None:
        self._memory, self._local, self._reader, self._kinds = memory, local, reader, kinds

    async def plan(self, turn: Turn, asked: Sequence[str], trace: Trace) -> Plan:
        """Answers the last question, after any earlier ones that are about the user. Others are often rhetorical."""
        *earlier, last = [part for sentence in asked for part in NEXT_QUESTION.split(sentence[-LONGEST_QUERY:])]
        earlier = [question for question in earlier if people.is_personal(question)][1 - MOST_ANSWERED :]
        dialogue, plans = turn.lines("user")[3::-1], []
        for question in [*earlier, last]:
            dialogue.append(wording.bare_question(standalone(question, dialogue)))
            plans.append(await self._one(turn, dialogue[-1], trace))
        return replace(
            plans[-1],
            opening=" ".join(dict.fromkeys(plan.opening for plan in plans if plan.used or plan is plans[-1])).strip(),
            hits=list({hit.memory.id: hit for plan in plans for hit in plan.hits}.values()),
            used=tuple(dict.fromkeys(used for plan in plans for used in plan.used)),
            keep=turn.text,
        )

    def go_on(self, turn: Turn) -> Plan | None:
        return self._general(turn, "") if phrases.fits(phrases.GO_ON, turn.text) else None

    async def _one(self, turn: Turn, question: str, trace: Trace) -> Plan:
        try:
            hits = await look_up(self._memory, turn, question, trace)
        except StoreError:
            if await self._is_private(question, []):
                raise
            return self._general(turn, question)  # a question about the world needs no memory
        leans = answers.leans_on_last_turn(question)
        topical = (await in_play(self._memory, turn))[:1] if leans else []
        at_hand = [Hit(each, 1.0) for each in topical if stated(each.text, each.role) and not each.superseded_by]
        answer = await answers.answer(self._reader, question, at_hand, turn.now, in_play=True)
        if not answer.found and terms(question):
            answer = await answers.answer(self._reader, question, hits, turn.now)
        drawn_on = [*{hit.memory.id: hit for hit in at_hand + hits if hit.memory.id in answer.used}.values()]
        plan = Plan(answer.text, deep="optional", hits=drawn_on, used=answer.used)
        personal = phrases.ABOUT_SELF.search(question)
        if phrases.SAFETY.search(question) and not (answer.found and personal):
            return await self._caution(turn, question)
        follows_general = leans and not (personal or at_hand or turn.after_admission)
        if not answer.beyond_doubt and (follows_general or not await self._is_private(question, hits)):
            # General advice could go against what the user has told us, so that comes first.
            stands = answer.text and personal and answers.YES_OR_NO.match(question)
            return plan if stands else self._advice(turn, question, hits)
        if answer.found:
            return replace(plan, opening=await self._from_latents(turn, question, drawn_on) or answer.text)
        admission = f"{grammar.not_knowing(question)} {answer.text}".strip()
        # A tool may know what no memory does, and a deep model may know a name that we took for a friend's.
        if turn.has_tools or (turn.has_deep and not (personal or answer.text)):
            lead_in = "Let me check." if personal else wording.subject(question)
            return replace(plan, opening=lead_in, deep="needed", fallback=saying(admission))
        return replace(plan, opening=admission)

    async def _caution(self, turn: Turn, question: str) -> Plan:
        """Any allergy of whoever it is about comes first, whatever a model goes on to say."""
        found = await self._memory.recall(turn.user, ALLERGIES, min_score=0, facts_only=True, timezone=turn.zone)
        allergies = [hit.memory for hit in found if _allergy_of(question, hit.memory.text)]
        if not turn.has_deep:
            return recount.quoting(allergies, turn, CANNOT_JUDGE)
        plan = recount.quoting(allergies, turn) if allergies else Plan(wording.subject(question))
        return replace(plan, deep="needed", fallback=saying(CANNOT_JUDGE))

    def _advice(self, turn: Turn, question: str, hits: Sequence[Hit]) -> Plan:
        """A present for someone should start from what they like."""
        for hit in hits if people.mentions_anyone(question) and people.is_personal(question) else ():
            fact = hit.memory.text
            if TASTES.search(fact) and people.aligned(question, fact) and len(fact.split()) <= answers.PASSAGE_WORDS:
                plan = self._general(replace(turn, text=f"{fact} {question}", history=()), question)
                told = answers.quote(hit.memory, fact, turn.now, sourced=True)
                return replace(plan, opening=told, hits=[hit], used=(hit.memory.id,))
        return self._general(turn, question)

    def _general(self, turn: Turn, question: str) -> Plan:
        local = partial(chat.answer, self._local, turn, UNSURE)
        return Plan(wording.subject(question), deep="needed", fallback=local) if turn.has_deep else Plan(model=local)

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


def _allergy_of(question: str, fact: str) -> bool:
    """Whether the fact tells of an allergy of the person in the question."""
    told = [part for part in chain(*map(clauses.split, split(fact))) if set(terms(part)) & set(terms(ALLERGIES))]
    if named := people.names(question):
        return bool(told and named.intersection(words(fact)))
    if not people.mentions_anyone(question):
        told = [part for part in told if phrases.ABOUT_SELF.search(part) or not check.THIRD_PERSON.match(part)]
    return bool(told and phrases.ABOUT_SELF.search(question) and people.aligned(question, fact))
