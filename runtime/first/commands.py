"""Requests and stock remarks that need neither the memory nor a model's wording."""

import tomllib
from importlib.resources import files

from memory.language.reading import Act, Reading
from runtime.first import reckoning, wording
from runtime.first.plan import Plan, Turn, saying

CANNOT_ACT = "I can't do that from here. I can only talk, and remember things for when you ask."
SMALL_TALK: dict[str, list[str]] = tomllib.loads((files(__package__) / "small_talk.toml").read_text("utf-8"))


def obey(turn: Turn, reading: Reading) -> Plan | None:
    match reading.act:
        case Act.REPEAT:
            return Plan(turn.last_reply or "I haven't said anything yet.", used=turn.last_used)
        case Act.STOP:
            return Plan("Okay.")
        case Act.CHAT if replies := SMALL_TALK.get(reading.wording):
            # It may have been the answer to a question, or have said more than it seemed to: capture decides.
            reply, keep = wording.varied(replies, turn.text, turn.last_reply), turn.text * (turn.text[-1] != "?")
            return Plan(reply, deep="optional", keep=keep, answers=turn.open_question)
        case Act.DO | Act.LIVE | Act.REMIND if turn.has_tools:
            sorry = saying("Sorry, I couldn't do that.")
            return Plan(wording.subject(turn.text), deep="needed", fallback=sorry, keep=turn.text)
        case Act.DO:
            return Plan(CANNOT_ACT, keep=turn.text)
        case Act.LIVE:
            return Plan("I can't look that up from here.", keep=turn.text)
    return Plan(reckoned) if (reckoned := _reckon(turn, reading)) else None


def _reckon(turn: Turn, reading: Reading) -> str | None:
    what, today = reading.wording, turn.now.date()
    match reading.act:
        case Act.TIME:
            return f"It's {turn.now.hour % 12 or 12}:{turn.now:%M %p}."
        case Act.DATE if day := reckoning.day_named(what or "today", today):
            return f"{'It is' if day >= today else 'It was'} {day:%A, %B} {day.day}, {day.year}."
        case Act.UNTIL if day := reckoning.day_named(what, today):
            days = (day - today).days
            near = {0: "That's today.", 1: "That's tomorrow."}
            return near.get(days, f"{days} days." if days > 0 else "That has passed.")
        case Act.SUM if result := reckoning.worked_out(what):
            return f"That's {result}."
        case Act.SPELL if what.isalpha() and what.lower() in turn.text.lower():
            return f"{what.capitalize()}: {', '.join(what.upper())}."
    return None
