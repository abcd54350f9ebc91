"""Requests to go over what has been said, as against questions that have one answer."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from memory import periods, sentences
from memory.language.reading import Act, Reading
from memory.records import Filters, Hit, Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import reckoning, wording
from runtime.first.lookup import last_told
from runtime.first.plan import Plan, Turn, saying
from voice import speakable

MOST_RECOUNTED = 4
MOST_READ = 300
PAST = re.compile(r"\b(was|were|went|had|did|ago|last|yesterday)\b", re.IGNORECASE)
PATCHY = "I'm sure only of what you've told me. My general knowledge is patchy, so check it if it matters."


async def plan(memory: MemoryService, turn: Turn, reading: Reading) -> Plan | None:
    """None if it is better taken as an ordinary question."""
    match reading.act:
        case Act.ECHO if turn.last_line:
            return Plan(f"You said: “{wording.clipped(turn.last_line)}”")
        case Act.SOURCE if turn.last_reply:
            return await _source(memory, turn)
        case Act.SAID if terms(reading.wording):
            return await _earlier_answer(memory, turn, reading.wording)
        case Act.AGENDA if not turn.has_tools:  # one of them may be a calendar
            days = _days(reading.wording or "today", turn.now.date())
            return await _agenda(memory, turn, days) if days else None
        case Act.RECAP:
            return await _recap(memory, turn, reading.wording)
    return None


def telling(memories: Sequence[Memory], text: str) -> Plan:
    told = {each.id: Hit(each, 1.0) for each in memories}
    return Plan(text, hits=[*told.values()], used=tuple(told))


async def _listed(memory: MemoryService, turn: Turn, found: Sequence[Memory], otherwise: str) -> Plan:
    """Each as its facts or, if it has none yet, in its own words. Asked again, it goes on to the next few."""
    left = [each for each in found if each.id not in turn.last_used]
    if not left:
        return Plan("That's all I have." if found else otherwise, deep="optional")
    drawn = await memory.facts_of(turn.user, [each.id for each in left])
    told = sorted(left, key=lambda each: each.id not in drawn)[:MOST_RECOUNTED]
    lines = [_as_facts(each, [fact.text for fact in drawn.get(each.id, ()) if fact.stands], turn) for each in told]
    more = ["There's more, if you ask about something."] * (len(left) > len(told))
    return replace(telling(told, " ".join([*dict.fromkeys(lines), *more])), deep="optional")


def _as_facts(memory: Memory, facts: Sequence[str], turn: Turn) -> str:
    text = " ".join(facts[:2]) if facts and not memory.speaker else wording.quoted([memory])
    return f"{text} {wording.dated(text, memory, turn.now)}".strip()


async def _latest(memory: MemoryService, turn: Turn, filters: Filters) -> list[Memory]:
    """What the user has stated and still stands, the newest first."""
    _, told = await memory.page(turn.user, replace(filters, role="user"), limit=MOST_READ, timezone=turn.zone)
    return [each for each in told if sentences.told(each) and not each.superseded_by]


async def _recap(memory: MemoryService, turn: Turn, about: str) -> Plan:
    period = periods.find(about, turn.now.date())
    topic = about.replace(period.words, "") if period else about
    filters = Filters(since=period.first, until=period.last) if period else Filters()
    if not terms(topic):
        nothing = "I don't remember anything from then." if period else "Nothing yet. Tell me something about yourself."
        return await _listed(memory, turn, await _latest(memory, turn, filters), nothing)
    hits = await memory.recall(turn.user, topic, facts_only=True, timezone=turn.zone, filters=filters, live=True)
    return await _listed(memory, turn, [hit.memory for hit in hits], "I don't remember anything about that.")


def _days(when: str, today: date) -> list[date]:
    if not (week := re.fullmatch(r"(?i)(this|next|at the|the) week(end)?", when)):
        return [day] if (day := reckoning.day_named(when, today)) else []
    monday = today + timedelta(7 * (week[1].lower() == "next") - today.weekday())
    return [day for ahead in range(5 if week[2] else 0, 7) if (day := monday + timedelta(ahead)) >= today]


async def _agenda(memory: MemoryService, turn: Turn, days: list[date]) -> Plan:
    planned = [
        each
        for each in await _latest(memory, turn, Filters())
        if not PAST.search(each.text)
        and reckoning.day_named(each.text, periods.local(each.said_at, turn.zone).date()) in days
    ]
    return await _listed(memory, turn, planned, "I don't remember anything planned for then.")


async def _source(memory: MemoryService, turn: Turn) -> Plan:
    if not (told := await last_told(memory, turn)):
        return Plan("Let me think.", deep="needed", fallback=saying(PATCHY)) if turn.has_deep else Plan(PATCHY)
    fact = told[0]
    when = wording.day(periods.local(fact.said_at, turn.zone).date(), turn.now.date())
    said = f"You told me so {when}." if fact.role == "user" and not fact.speaker else f"It was written down {when}."
    return Plan(f"{said} If it's wrong, tell me and I'll change it.", hits=[Hit(fact, 1.0)], used=turn.last_used)


async def _earlier_answer(memory: MemoryService, turn: Turn, topic: str) -> Plan:
    """What an assistant said is only ever quoted as such, since nothing checked it."""
    only = Filters(role="assistant")
    for hit in await memory.recall(turn.user, topic, top_k=1, min_score=0, timezone=turn.zone, filters=only, live=True):
        exchange = [hit.memory, *await memory.around(turn.user, hit.memory)]
        if set(terms(topic)).intersection(terms(" ".join(each.text for each in exchange))):
            words = wording.clipped(" ".join(speakable.split(hit.memory.text)[:2]))
            return Plan(f"The answer then was this. {words}", deep="optional", hits=[hit], used=(hit.memory.id,))
    return Plan("I don't remember saying anything about that.", deep="optional")
