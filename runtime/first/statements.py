"""The first response to a statement. A fact is read back, since it may have been misheard; news gets a reaction."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from memory import sentences, values
from memory.followups import restated, standalone
from memory.reader import Reader
from memory.service import MemoryService
from memory.words import terms, words
from runtime.first import answers, chat, check, fit, grammar, people, phrases, wording
from runtime.first.kinds import Kinds
from runtime.first.lookup import look_up
from runtime.first.plan import Plan, Turn
from runtime.trace import Trace

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

LONGEST_READ_BACK_WORDS = 16
LINES_BACK = 6
RELATED = 0.4  # cosine, as of "jazz" and "music"
NODS = ("Got it", "Okay", "Noted", "All right")
REACTIONS = {
    "good": ("Oh, that's good to hear.", "Oh, that's great.", "Ah, lovely."),
    "bad": ("Oh, I'm sorry to hear that.", "Oh, that's rough.", "Oh dear, that's no fun."),
    "worry": ("Oh, that's understandable.", "Ah, that's a lot to have on your mind."),
    "tired": ("Oh, that sounds draining.", "Ah, go easy on yourself."),
    "grief": ("I'm so sorry. I'm here if you'd like to talk about it.",),
}
STILL_LISTENING = "Thank you for telling me. Take your time."
NOT_OFF_RECORD = "We're off the record, so I can't keep that. Say, back on the record, and tell me again."


class Statements:
    def __init__(self, memory: MemoryService, local: "LocalModel", reader: Reader, kinds: Kinds) -> None:
        self._memory, self._local, self._reader, self._kinds = memory, local, reader, kinds

    async def plan(self, turn: Turn, trace: Trace) -> Plan:
        if off := _called_off(turn):  # worded so that nobody takes the booking itself to be cancelled
            return Plan(f"I'll remember that {wording.turned(off)}", deep="optional", keep=off)
        said = wording.tidy(turn.text)
        supplied = await self._supplied(turn, said)
        fact = supplied or _with_subject(said, turn.lines("user"))
        plan = Plan(deep="optional", keep=turn.text if fact == said else fact)
        hits = await look_up(self._memory, replace(turn, text=plan.keep), plan.keep, trace)
        if trace.gate == "FILLER":
            return replace(plan, opening=wording.varied(("Okay.", "All right.", "Right."), said, turn.last_reply))
        told, short = wording.turned(fact.rstrip("?")), len(fact.split()) <= LONGEST_READ_BACK_WORDS
        if order := phrases.REMEMBER.match(turn.text):
            promise = wording.sentence(f"I'll remember that{f': {told}' if short else ''}")
            keep = turn.text if fact == said else f"{order[0]} {fact}"  # "never forget" says how long to keep it
            plan = replace(plan, opening=promise, keep=keep, always_keep=True)
            return Plan(NOT_OFF_RECORD) if turn.off_record else plan
        if stock := "Bye" if phrases.FAREWELL.search(said) else "Thanks" if phrases.THANKS.fullmatch(said) else "":
            return replace(plan, opening=wording.varied(await self._kinds.small_talk(stock), said, turn.last_reply))
        tone = await self._kinds.tone(fact) if phrases.ABOUT_SELF.search(fact) and not supplied else "plain"
        reaction = wording.varied(REACTIONS.get(tone, ("",)), fact, turn.last_reply)
        if hits and not turn.off_record and (outdated := await self._memory.would_replace(turn.user, plan.keep)):
            changed = [hit for hit in hits if hit.memory.id == outdated[0].id]
            opening = reaction if tone == "grief" else f"{reaction} {wording.updated(fact)}".strip()
            return replace(plan, opening=opening, hits=changed)
        if tone == "grief" or _mourning(turn, said):
            return replace(plan, opening=reaction if tone == "grief" else STILL_LISTENING)
        nod = wording.varied(NODS, fact, turn.last_reply)
        if supplied or (tone == "plain" and short and phrases.FACT.match(fact)):
            return replace(plan, opening=wording.sentence(f"{nod}, {told}"))
        if reaction and turn.has_deep:
            return replace(plan, opening=reaction)
        return replace(
            plan, opening=reaction, model=partial(chat.react, self._local, replace(turn, text=fact), reaction)
        )

    async def _supplied(self, turn: Turn, said: str) -> str:
        """The whole fact, if this fills the gap that the last reply admitted: "Where do I live?" "In Bristol"."""
        gap = turn.after_admission and phrases.BARE_VALUE.fullmatch(said)
        if not gap or not terms(value := gap["value"]) or phrases.is_backchannel(value):
            return ""
        question = wording.bare_question(standalone(turn.last_line, turn.lines("user")[3:0:-1]))
        # A capital that opens the turn says nothing of whether the word is a name.
        opening = value.split()[0]
        kinds = values.take(opening)[0]
        if not gap.start("value") and ("colour" in kinds or ("day" not in kinds and self._reader.is_common(opening))):
            value = value[0].lower() + value[1:]
        if not (fact := grammar.answered(question, value)) or (question.startswith("Do ") and gap.start("value")):
            return ""
        if (right := fit.right_kind(question, value, fact)) is not None:
            return fact if right else ""
        topic = " ".join(word for word in words(question) if set(terms(word)) - answers.FRAMING)
        specific = values.take(value)[0] or (question.startswith("Where") and values.place(value))
        return fact if specific or await self._kinds.closeness(value, topic) > RELATED else ""


def _with_subject(said: str, earlier: Sequence[str]) -> str:
    """So that it can be found later: "she's nine" does not say of whom. One remark about nobody may lie between."""
    about, asides = "", 0
    for line in reversed(earlier[:LINES_BACK]):
        whole = standalone(line, [about]) if sentences.asks(line) else restated(line, about)
        names_nobody = not (people.names(whole) or re.search(r"(?i)\b(my|our|the|an?|have)\b", whole))
        about, asides = (about, 1) if names_nobody and not asides else (whole, 0)
    return restated(said, about)


def _called_off(turn: Turn) -> str:
    """ "My haircut is cancelled.", from "Cancel that" after talk of when it is."""
    if turn.has_tools or turn.off_record or not phrases.fits(phrases.CALL_OFF, turn.text):
        return ""
    whole = _with_subject(bare := "It is cancelled.", turn.lines("user"))
    return "" if whole == bare else whole


def _mourning(turn: Turn, said: str) -> bool:
    """Still speaking of someone who has died, which a small model would chat brightly about."""
    consoled = any(line.startswith((*REACTIONS["grief"], STILL_LISTENING)) for line in turn.lines("assistant")[:2])
    return consoled and bool(check.THIRD_PERSON.search(said))
