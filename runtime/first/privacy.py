"""Requests to forget, or not to keep. Every reply here is fixed, and says what has really been done."""

from collections.abc import Sequence
from dataclasses import replace

from memory import sentences
from memory.language.reading import Act, Reading
from memory.records import DERIVED, Erasure, Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import recount, wording
from runtime.first.lookup import in_play
from runtime.first.plan import Plan, Turn

SURE = 0.7  # the least chance of an act that erases, or that starts the recording
OFF = "We're off the record. I'll keep nothing until you say, back on the record."
RECORDING = "I'm keeping what you tell me. You can ask me to forget any of it, or to go off the record."
NOT_KEPT = "I haven't kept that. Otherwise we're still on the record."
MAY_BE_PRIVATE = "That may be private, so I haven't kept it yet. Shall I forget that?"


async def obey(memory: MemoryService, turn: Turn, reading: Reading) -> Plan | None:
    if (turn.to_confirm or turn.to_keep) and (plan := _answer(turn, reading)):
        return plan
    match reading.act:
        case Act.OFF:
            return Plan(OFF, off_record=True)
        case Act.ON if reading.is_likely(Act.ON, SURE):
            return Plan("We're back on the record.", off_record=False)
        case Act.ON | Act.STATUS:
            return Plan(OFF if turn.off_record else RECORDING, private=True)
        case Act.WIPE:
            erasure = _with_unsaved(await memory.erasure_of_all(turn.user), await memory.unsaved(turn.user))
            question = f"That erases everything I know about you, for good: {_counted(erasure)}. Shall I go ahead?"
            return Plan(question, to_confirm=erasure, private=True)
        case Act.FORGET if reading.wording:
            return ask_to_forget(await _described(memory, turn, reading.wording))
        case Act.FORGET | Act.SCRATCH:
            return await _take_back(memory, turn, reading)
        case Act.PRIVATE:
            return Plan(OFF if turn.off_record else NOT_KEPT, private=True)
    if turn.off_record or not reading.privacy:
        return None
    if reading.privacy is Act.SCRATCH and turn.last_kept():
        return replace(await _take_back(memory, turn, reading), to_keep=turn.text)
    return Plan(MAY_BE_PRIVATE, to_keep=turn.text, private=True)


async def erasure_of(memory: MemoryService, turn: Turn, named: Sequence[Memory], undo: bool = False) -> Erasure:
    """What forgetting these would take, whether or not they have been saved yet."""
    ids = [each.id for each in named]
    unsaved = [each for each in await memory.unsaved(turn.user) if each.id in ids]
    return _with_unsaved(await memory.erasure(turn.user, ids, undo=undo), unsaved)


def ask_to_forget(erasure: Erasure) -> Plan:
    """Quotes what was named and its earlier versions, and counts all that would go."""
    if not erasure:
        return Plan("I can't find a memory like that, so I've erased nothing.", private=True)
    earlier = [each for each in erasure.along if each.superseded_by and each.role not in ("assistant", DERIVED)]
    named = [*erasure.asked, *earlier]
    quoted = ([each for each in named if sentences.told(each)] or named)[: recount.MOST_RECOUNTED]
    size = f"That's {_counted(erasure)}." if erasure.count == len(quoted) else f"In all, {_counted(erasure)} would go."
    question = f"{wording.quoted(quoted)} {size} Shall I forget {'that' if erasure.count == 1 else 'those'}?"
    return replace(recount.telling(quoted, question), to_confirm=erasure, private=True)


def _answer(turn: Turn, reading: Reading) -> Plan | None:
    """To "Shall I forget that?". Asking for it again is a yes."""
    insists = reading.act is Act.SCRATCH or (reading.act is Act.FORGET and not reading.wording)
    if reading.is_likely(Act.YES, SURE) or insists:
        done = Plan("Done. I've forgotten it.", erase=turn.to_confirm) if turn.to_confirm else Plan(NOT_KEPT)
        return replace(done, private=True)
    if reading.act is Act.NO:
        return Plan("All right, I'll keep it.", keep=turn.to_keep, private=not turn.to_keep)
    if reading.act in (Act.YES, Act.REPEAT):
        again = turn.last_reply if reading.act is Act.REPEAT else "Sorry, I need a yes or a no. Shall I forget that?"
        return Plan(again, used=turn.last_used, to_confirm=turn.to_confirm, to_keep=turn.to_keep, private=True)
    return None


async def _take_back(memory: MemoryService, turn: Turn, reading: Reading) -> Plan:
    """The words that were just said go at once, when they are surely taken back. Anything else is confirmed first."""
    named, kept = await in_play(memory, turn), turn.last_kept()
    if turn.off_record and not named:
        return Plan(OFF, private=True)
    # A repeat of something older is that older memory.
    just_said = kept and [kept.id] == [each.id for each in named] and turn.now - kept.said_at < recount.JUST_NOW
    if just_said and reading.is_likely(Act.SCRATCH, SURE):
        erasure = await erasure_of(memory, turn, named, undo=True)
        return Plan("Done. I've forgotten what you just said.", erase=erasure, private=True)
    return ask_to_forget(await erasure_of(memory, turn, named))


async def _described(memory: MemoryService, turn: Turn, what: str) -> Erasure:
    meant = [each for each in await memory.unsaved(turn.user) if set() < set(terms(what)) <= set(terms(each.text))]
    return _with_unsaved(await memory.erasure_of(turn.user, what, turn.zone), meant)


def _with_unsaved(erasure: Erasure, unsaved: Sequence[Memory]) -> Erasure:
    return replace(erasure, ids=(*erasure.ids, *(each.id for each in unsaved)), asked=(*erasure.asked, *unsaved))


def _counted(erasure: Erasure) -> str:
    return "1 memory" if erasure.count == 1 else f"{erasure.count} memories"
