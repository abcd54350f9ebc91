"""Requests to forget, or not to keep. Every reply here is fixed, and says what has really been done."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from memory import sentences
from memory.language.reading import Act, Reading
from memory.records import DERIVED, Erasure, Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import recount, wording
from runtime.first.lookup import in_play
from runtime.first.plan import Plan, Turn

SURE = 0.7  # the least chance of an act that erases, or that starts the recording
POSSIBLE, NEARLY_CERTAIN = 0.15, 0.9
JUST_NOW = timedelta(minutes=10)
SPEAK_OF_KEEPING = ("data", "help")  # stock replies
NOTHING_ERASED = "I've erased nothing."
NOT_OFF_RECORD = "We're off the record, so I can't keep that. Say, back on the record, and tell me again."
OFF = "We're off the record. I'll keep nothing until you say, back on the record."
RECORDING = "I'm keeping what you tell me. You can ask me to forget any of it, or to go off the record."
NOT_KEPT = "I haven't kept those last words. Anything before them is still stored, and we're still on the record."
MAY_BE_PRIVATE = "That may be private, so I haven't kept it yet. Shall I forget that?"


async def obey(memory: MemoryService, turn: Turn, reading: Reading) -> Plan | None:
    if (turn.to_confirm or turn.to_keep) and not turn.question_hidden and (plan := _answer(turn, reading)):
        return plan
    plan = await _request(memory, turn, reading)
    return plan and (plan if plan.erase or plan.to_confirm else disclaimed(plan, turn))


def disclaimed(plan: Plan, turn: Turn, reading: Reading | None = None) -> Plan:
    """Where the user may think that they have had something erased, a bare "Okay" would sound as if they had."""
    may_have_asked = reading and reading.chances[Act.FORGET] + reading.chances[Act.WIPE] >= POSSIBLE
    if not (turn.to_confirm or may_have_asked):
        return plan
    return replace(plan, opening=f"{NOTHING_ERASED} {plan.opening}".strip())


async def _request(memory: MemoryService, turn: Turn, reading: Reading) -> Plan | None:
    # "But that's off the record" may be about the line before, which is stored already.
    looks_back = reading.is_likely(Act.SCRATCH, POSSIBLE) and _just_said(turn)
    match reading.act:
        case Act.OFF if looks_back:
            question = ask_to_forget(await erasure_of(memory, turn, _just_said(turn)))
            return replace(question, opening=f"{OFF} {question.opening}", off_record=True)
        case Act.OFF:
            return Plan(OFF, off_record=True)
        case Act.ON if reading.is_likely(Act.ON, SURE):
            return Plan("We're back on the record.", off_record=False)
        case Act.ON | Act.STATUS:
            return Plan(OFF if turn.off_record else RECORDING, private=True)
        case Act.CHAT if turn.off_record and reading.wording in SPEAK_OF_KEEPING:
            return Plan(OFF, private=True)
        case Act.WIPE:
            erasure = _with_unsaved(await memory.erasure_of_all(turn.user), await memory.unsaved(turn.user))
            warning = f"That erases everything I know about you, for good: {_counted(erasure)}. Shall I go ahead?"
            return Plan(warning, to_confirm=erasure, private=True)
        case Act.FORGET if reading.wording:
            return ask_to_forget(await _described(memory, turn, reading.wording))
        case Act.FORGET | Act.SCRATCH:
            return await _take_back(memory, turn, reading)
        case Act.YES if _unasked_yes(turn):
            return Plan(f"{NOTHING_ERASED} Tell me what to forget, if you'd like to.", private=True)
        case Act.MISHEARD | Act.AMEND if turn.after_unkept and not turn.off_record:
            return Plan(NOT_KEPT, private=True)
    if turn.off_record:
        return Plan(OFF, private=True) if reading.act is Act.PRIVATE else None
    if looks_back:
        question = await _take_back(memory, turn, reading)
        return question if reading.act is Act.PRIVATE else replace(question, to_keep=turn.text)
    if reading.is_likely(Act.PRIVATE, NEARLY_CERTAIN):
        return Plan(NOT_KEPT, private=True)
    return Plan(MAY_BE_PRIVATE, to_keep=turn.text, private=True) if reading.privacy else None


async def erasure_of(memory: MemoryService, turn: Turn, named: Sequence[Memory], undo: bool = False) -> Erasure:
    """What forgetting these would take, whether or not they have been saved yet."""
    ids = [each.id for each in named]
    unsaved = [each for each in await memory.unsaved(turn.user) if each.id in ids]
    return _with_unsaved(await memory.erasure(turn.user, ids, undo=undo), unsaved)


async def undoing(memory: MemoryService, turn: Turn, named: Sequence[Memory]) -> Erasure | None:
    """What taking back the last line would erase unasked. None if that line only repeated an older memory."""
    erasure = await erasure_of(memory, turn, named, undo=True)
    return erasure if all(turn.now - each.said_at < JUST_NOW for each in erasure.asked) else None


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
    """To "Shall I forget that?". Only a clear yes erases, and only a clear no keeps what may be private."""
    if reading.is_likely(Act.YES, SURE):
        done = Plan("Done. I've forgotten it.", erase=turn.to_confirm) if turn.to_confirm else Plan(NOT_KEPT)
        return replace(done, private=True)
    if reading.act is Act.NO and (reading.is_likely(Act.NO, SURE) or not turn.to_keep):
        if turn.to_keep and turn.off_record:
            return Plan(NOT_OFF_RECORD, private=True)
        return Plan("All right, I'll keep it.", keep=turn.to_keep, private=not turn.to_keep)
    # "Forget it" and "scratch that" may as well be about the request.
    unclear = reading.act in (Act.YES, Act.NO, Act.SCRATCH, Act.PRIVATE) or (
        reading.act is Act.FORGET and not reading.wording
    )
    if unclear or reading.act is Act.REPEAT:
        again = "Sorry, I need a yes or a no. Shall I forget that?" if unclear else turn.last_reply
        return Plan(again, used=turn.last_used, to_confirm=turn.to_confirm, to_keep=turn.to_keep, private=True)
    return None


async def _take_back(memory: MemoryService, turn: Turn, reading: Reading) -> Plan:
    """The words that were just said go at once, when they are surely taken back. Anything else is confirmed first."""
    named = await in_play(memory, turn)
    if turn.off_record and not named:
        return Plan(OFF, private=True)
    sure = named and named == _just_said(turn) and reading.is_likely(Act.SCRATCH, SURE)
    if sure and (erasure := await undoing(memory, turn, named)):
        return Plan("Done. I've forgotten what you just said.", erase=erasure, private=True)
    return ask_to_forget(await erasure_of(memory, turn, named))


def _unasked_yes(turn: Turn) -> bool:
    """ "Yes, delete it" with no question open, or any yes that cut in before the question."""
    cut_in = turn.after_unkept and not turn.off_record
    return not turn.to_confirm and (cut_in or (not turn.open_question and len(terms(turn.text)) > 1))


def _just_said(turn: Turn) -> list[Memory]:
    """The memory that the last line made, unless that line only repeated an older one."""
    return [kept] if (kept := turn.last_kept()) and turn.now - kept.said_at < JUST_NOW else []


async def _described(memory: MemoryService, turn: Turn, what: str) -> Erasure:
    meant = [each for each in await memory.unsaved(turn.user) if set() < set(terms(what)) <= set(terms(each.text))]
    return _with_unsaved(await memory.erasure_of(turn.user, what, turn.zone), meant)


def _with_unsaved(erasure: Erasure, unsaved: Sequence[Memory]) -> Erasure:
    return replace(erasure, ids=(*erasure.ids, *(each.id for each in unsaved)), asked=(*erasure.asked, *unsaved))


def _counted(erasure: Erasure) -> str:
    return "1 memory" if erasure.count == 1 else f"{erasure.count} memories"
