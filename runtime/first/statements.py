"""The first response to a statement, and which of its wordings is kept."""

from dataclasses import replace

from memory.language.grounding import grounded
from memory.language.reading import Act, Reading
from memory.words import terms
from runtime.first import check, wording
from runtime.first.plan import Plan, Turn
from runtime.first.privacy import NOT_OFF_RECORD

NODS = ("Got it.", "Okay.", "I see.", "All right.")
DURABILITIES = {Act.KEEP: "persistent", Act.ALWAYS: "permanent", Act.TODAY: "ephemeral"}
NO_REMINDERS = "I can't set reminders, but I'll keep that for when you ask."


def plan(turn: Turn, reading: Reading) -> Plan:
    if turn.off_record and reading.act in (*DURABILITIES, Act.REMIND):
        return Plan(NOT_OFF_RECORD)
    if reading.act is Act.REMIND:
        return Plan(NO_REMINDERS, keep=reading.wording or turn.text)
    if durability := DURABILITIES.get(reading.act):
        words = reading.wording if _adds(reading.wording, turn) else turn.text
        promise = "I'll remember that for today" if reading.act is Act.TODAY else "I'll remember that"
        costly = reading.wording and any(map(str.isdigit, reading.wording))  # to mishear
        opening = f"{promise}: “{wording.sentence(reading.wording)}”" if costly else f"{promise}."
        return Plan(opening, keep=words, durability=durability, reacts=True)
    reaction = "" if check.CLAIMS_ACTION.search(reading.reaction) else reading.reaction
    plan = Plan(
        reaction or wording.varied(NODS, turn.text, turn.last_reply), deep="optional", keep=turn.text, reacts=True
    )
    if _adds(reading.wording, turn) and _loses_nothing(reading.wording, turn.text):
        return replace(plan, keep=reading.wording, query=reading.wording)
    return replace(plan, answers=turn.open_question)


def _adds(standalone: str, turn: Turn) -> bool:
    """Whether it says more than the turn does, and only what the exchange before it said."""
    added = set(terms(standalone)) - set(terms(turn.text))
    return bool(added) and added <= set(terms(f"{turn.last_line} {turn.last_reply}"))


def _loses_nothing(standalone: str, said: str) -> bool:
    """It may drop an "actually", but no name, no number, no "not", and nothing more."""
    lost, negated = set(terms(said)) - set(terms(standalone)), map(check.NEGATION.search, (said, standalone))
    return len(lost) <= 1 and len({*map(bool, negated)}) == 1 and grounded(said, standalone, first_word=False)
