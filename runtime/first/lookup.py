"""A turn's ways into the memory."""

from memory.records import Hit, Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import phrases, wording
from runtime.first.plan import Turn
from runtime.trace import Trace

RECALLED = 5
LONGEST_QUERY = 600


async def look_up(memory: MemoryService, turn: Turn, query: str, trace: Trace) -> list[Hit]:
    """The gate, then recall."""
    verdict = await memory.classify(turn.text)
    trace.add_gate(verdict)
    if not verdict.search:
        return []
    with trace.span("recall"):
        return await memory.recall(
            turn.user, query[-LONGEST_QUERY:], top_k=RECALLED, min_score=0, timezone=turn.zone, facts_only=True
        )


async def last_told(memory: MemoryService, turn: Turn) -> list[Memory]:
    """The memories that the last answer gave out. A deep model is shown more of them than it speaks of."""
    if phrases.FACT.match(wording.tidy(turn.last_line)) and not turn.last_line.endswith("?"):
        return []
    said = set(terms(" ".join(turn.lines("assistant")[:2])))
    used = await memory.get_many(turn.user, turn.last_used, wait=False)
    return [each for each in used if said.intersection(terms(each.text))]


async def in_play(memory: MemoryService, turn: Turn) -> list[Memory]:
    """What "it" or "that" means: the memories last told, or else the one that the user's last line made."""
    return await last_told(memory, turn) or ([kept] if (kept := turn.last_kept()) else [])
