"""Taking a line again as it was meant. A misheard one is erased, and a second thought leaves the first as history."""

from dataclasses import replace
from difflib import SequenceMatcher

from memory.language.reading import Act, Reading
from memory.records import Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import privacy, wording
from runtime.first.lookup import in_play
from runtime.first.plan import Plan, Turn

LONGEST_WORDS = 14  # a longer turn says enough to be kept in its own words
WHICH_PART = "I'm not sure which part to change. Could you say the whole thing again?"


async def plan(memory: MemoryService, turn: Turn, reading: Reading) -> Plan | None:
    """None if it is better taken as a new statement."""
    if turn.off_record and await in_play(memory, turn):  # what was kept would go, and nothing would take its place
        return Plan(privacy.NOT_OFF_RECORD)
    if not turn.last_line or len(turn.text.split()) > LONGEST_WORDS:
        return None
    if not (meant := reading.wording) or terms(meant) == terms(turn.last_line):
        return Plan(WHICH_PART, keep=turn.text)
    mended = [each for each in await in_play(memory, turn) if each.role == "user" and _restates(meant, each)][:1]
    plan = Plan(_read_back(meant, mended[0].text if mended else ""), keep=meant, corrects=True, reacts=True)
    misheard = mended == [turn.last_kept()] and reading.is_likely(Act.MISHEARD, privacy.SURE)
    if misheard and (erasure := await privacy.undoing(memory, turn, mended)):
        return replace(plan, erase=erasure)
    return replace(plan, supersedes=tuple(each.id for each in mended))


def _restates(meant: str, memory: Memory) -> bool:
    """Only then can it stand for the whole memory, which may have told other things too."""
    said = set(terms(memory.text))
    lost = said - set(terms(meant))
    return not memory.superseded_by and len(lost) <= 2 and len(lost) < len(said)


def _read_back(meant: str, before: str) -> str:
    """The words that changed."""
    old, new = ([word.strip(".,!?") for word in text.split()] for text in (before, meant))
    changes = [
        new[start:end] for kind, _, _, start, end in SequenceMatcher(None, old, new).get_opcodes() if kind != "equal"
    ]
    if before and len(changes) == 1 and changes[0]:
        return wording.sentence(f"{' '.join(changes[0])}, got it")
    return f"Got it: “{wording.sentence(meant)}”"
