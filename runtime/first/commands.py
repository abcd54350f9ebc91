"""Requests that Clarion handles itself, with no model's wording."""

from collections.abc import Sequence
from dataclasses import replace

from memory import sentences
from memory.records import DERIVED, Erasure, Memory, StoreError
from memory.service import MemoryService
from memory.words import terms
from runtime.first import people, phrases, reckoning, recount, wording
from runtime.first.lookup import in_play
from runtime.first.phrases import fits
from runtime.first.plan import NO_MEMORY, Plan, Turn, saying

CANNOT_ACT = "I can't do that from here. I can only talk, and remember things for when you ask."


async def obey(memory: MemoryService, turn: Turn) -> Plan | None:
    text = turn.text
    if turn.to_confirm and fits(phrases.YES, text):
        return Plan("Done. I've forgotten it.", erase=turn.to_confirm, private=True)
    if turn.to_confirm and fits(phrases.NO, text):
        return Plan("All right, I'll keep it.", private=True)
    if fits(phrases.REPEAT, text):
        again = Plan(turn.last_reply or "I haven't said anything yet.", used=turn.last_used)
        return replace(again, to_confirm=turn.to_confirm, to_keep=turn.to_keep, private=bool(turn.to_keep))
    if phrases.OFF_RECORD.match(text):
        return Plan("We're off the record. I'll keep nothing until you say, back on the record.", off_record=True)
    if fits(phrases.ON_RECORD, text):
        return Plan("We're back on the record.", off_record=False)
    if forget := fits(phrases.FORGET, text):
        try:
            return await _forget(memory, turn, forget["what"])
        except StoreError:  # caught here, or the request would wait to be stored like any other words
            return Plan(NO_MEMORY, private=True)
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


async def _forget(memory: MemoryService, turn: Turn, what: str) -> Plan:
    unsaved = await memory.unsaved(turn.user)
    if phrases.EVERYTHING.fullmatch(what):
        erasure = _with_unsaved(await memory.erasure_of_all(turn.user), unsaved)
        question = f"That erases everything I know about you, for good: {_counted(erasure)}. Shall I go ahead?"
        return Plan(question, to_confirm=erasure, private=True)
    if phrases.THE_LAST_THING.fullmatch(what):
        erasure = await erasure_of(memory, turn, await in_play(memory, turn))
    else:
        meant = [each for each in unsaved if set() < set(terms(what)) <= set(terms(each.text))]
        erasure = _with_unsaved(await memory.erasure_of(turn.user, what, turn.zone), meant)
    return ask_to_forget(erasure if any(people.aligned(what, m.text) for m in erasure.asked) else Erasure(), turn)


async def erasure_of(memory: MemoryService, turn: Turn, named: Sequence[Memory], undo: bool = False) -> Erasure:
    """What forgetting these would take, whether or not they have been saved yet."""
    ids = [each.id for each in named]
    unsaved = [each for each in await memory.unsaved(turn.user) if each.id in ids]
    return _with_unsaved(await memory.erasure(turn.user, ids, undo=undo), unsaved)


def ask_to_forget(erasure: Erasure, turn: Turn) -> Plan:
    """Quotes what was named and its earlier versions, and counts all that would go."""
    if not erasure:
        return Plan("I can't find a memory like that, so I've erased nothing.", private=True)
    earlier = [each for each in erasure.along if each.superseded_by and each.role not in ("assistant", DERIVED)]
    named = [*erasure.asked, *earlier]
    facts = [each for each in named if sentences.stated(each.text, each.role)] or named
    quoted = min(len(facts), recount.MOST_RECOUNTED)
    size = f"That's {_counted(erasure)}." if erasure.count == quoted else f"In all, {_counted(erasure)} would go."
    question = f"{size} Shall I forget {'that' if erasure.count == 1 else 'those'}?"
    return replace(recount.quoting(facts, turn, question), to_confirm=erasure, private=True)


def _with_unsaved(erasure: Erasure, unsaved: Sequence[Memory]) -> Erasure:
    return replace(erasure, ids=(*erasure.ids, *(each.id for each in unsaved)), asked=(*erasure.asked, *unsaved))


def _counted(erasure: Erasure) -> str:
    return "1 memory" if erasure.count == 1 else f"{erasure.count} memories"
