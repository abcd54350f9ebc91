"""Requests that Clarion handles itself, with no model's wording."""

from dataclasses import replace

from memory import sentences
from memory.records import Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import people, phrases, reckoning, recount, wording
from runtime.first.lookup import in_play
from runtime.first.phrases import fits
from runtime.first.plan import Erasure, Plan, Turn, saying

CANNOT_ACT = "I can't do that from here. I can only talk, and remember things for when you ask."


async def obey(memory: MemoryService, turn: Turn) -> Plan | None:
    text = turn.text
    if turn.to_confirm and fits(phrases.YES, text):
        return Plan("Done. I've forgotten it.", erase=turn.to_confirm)
    if turn.to_confirm and fits(phrases.NO, text):
        return Plan("All right, I'll keep it.")
    if fits(phrases.REPEAT, text):
        return Plan(turn.last_reply or "I haven't said anything yet.", used=turn.last_used, to_confirm=turn.to_confirm)
    if phrases.OFF_RECORD.match(text):
        return Plan("We're off the record. I'll keep nothing until you say, back on the record.", off_record=True)
    if fits(phrases.ON_RECORD, text):
        return Plan("We're back on the record.", off_record=False)
    if forget := fits(phrases.FORGET, text):
        return await _forget(memory, turn, forget["what"])
    if fits(phrases.STOP, text):
        return Plan("Okay.")
    if called := fits(phrases.CALL_ME, text):
        return Plan(f"Okay, {called['name']}.", keep=f"My name is {called['name']}.")
    if reckoned := _reckon(turn):
        return Plan(reckoned)
    if (reminder := fits(phrases.REMIND, text)) and not (turn.has_tools or turn.off_record):
        task = f"I need to {reminder['task']}."
        return Plan(f"I can't set reminders, but if you ask I'll tell you that {wording.turned(task)}", keep=task)
    if (acts := phrases.ACTION.match(wording.tidy(text))) or phrases.LIVE_DATA.search(text):
        if turn.has_tools:
            return Plan(wording.subject(text), deep="needed", fallback=saying("Sorry, I couldn't do that."), keep=text)
        return Plan(CANNOT_ACT if acts else "I can't look that up from here.", keep=text)
    return None


def _reckon(turn: Turn) -> str | None:
    text, today = turn.text, turn.now.date()
    if fits(phrases.TIME, text):
        return f"It's {turn.now.hour % 12 or 12}:{turn.now:%M %p}."
    if (asked := fits(phrases.DATE, text)) and (day := reckoning.day_named(asked["when"] or "today", today)):
        return f"{'It is' if day >= today else 'It was'} {day:%A, %B} {day.day}, {day.year}."
    if (asked := fits(phrases.DAYS_UNTIL, text)) and (day := reckoning.day_named(asked["when"], today)):
        days = (day - today).days
        return {0: "That's today.", 1: "That's tomorrow."}.get(
            days, f"{days} days." if days > 0 else "That has passed."
        )
    if (asked := fits(phrases.SUM, text)) and (result := reckoning.worked_out(asked["sum"])):
        return f"That's {result}."
    if (asked := fits(phrases.SPELL, text)) and terms(asked["word"]):
        return f"{asked['word'].capitalize()}: {', '.join(asked['word'].upper())}."
    return None


async def _forget(memory: MemoryService, turn: Turn, what: str) -> Plan | None:
    if phrases.EVERYTHING.fullmatch(what):
        question = "That erases everything I know about you, for good. Shall I go ahead?"
        return Plan(question, to_confirm=Erasure(everything=True))
    if phrases.THE_LAST_THING.fullmatch(what):
        doomed = await in_play(memory, turn)
    else:
        doomed = await memory.matching(turn.user, what, turn.zone)
    return ask_to_forget(doomed if any(people.aligned(what, each.text) for each in doomed) else [], turn)


def ask_to_forget(doomed: list[Memory], turn: Turn) -> Plan:
    if not doomed:
        return Plan("I can't find a memory like that, so I've erased nothing.")
    facts = [each for each in doomed if sentences.stated(each.text, each.role)] or doomed
    ids, unnamed = tuple(each.id for each in doomed), len(facts) - recount.MOST_RECOUNTED
    which = f"those, and {unnamed} more" if unnamed > 0 else "that" if len(facts) == 1 else "those"
    return replace(recount.quoting(facts, turn, f"Shall I forget {which}?"), used=ids, to_confirm=Erasure(ids))
