"""A turn's ways into the memory."""

from memory import sentences
from memory.records import Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first.plan import Turn
from runtime.trace import Trace

LONGEST_QUERY = 600


async def gate(memory: MemoryService, turn: Turn, trace: Trace) -> bool:
    """Whether the turn is worth a search. The deep model's side goes by this too."""
    trace.add_gate(verdict := await memory.classify(turn.text))
    return verdict.search


async def last_told(memory: MemoryService, turn: Turn) -> list[Memory]:
    """The memories that the last answer gave out. A deep model is shown more of them than it speaks of."""
    if (kept := turn.last_kept()) and sentences.told(kept):
        return []
    said = set(terms(f"{turn.last_line} {turn.last_reply}"))
    used = await memory.get_many(turn.user, turn.last_used, wait=False)
    return [each for each in used if said.intersection(terms(each.text))]


async def in_play(memory: MemoryService, turn: Turn) -> list[Memory]:
    """What "it" or "that" means: the memories last told, or else the one that the user's last line made."""
    return await last_told(memory, turn) or ([kept] if (kept := turn.last_kept()) else [])
