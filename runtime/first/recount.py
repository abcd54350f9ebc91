"""Requests to go over what has been said, as against questions that have one answer."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from memory import periods, sentences
from memory.records import Filters, Hit, Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import answers, people, phrases, reckoning, wording
from runtime.first.lookup import last_told
from runtime.first.phrases import fits
from runtime.first.plan import Plan, Turn, saying
from voice import speakable

MOST_RECOUNTED = 4
MOST_READ = 300
LONGEST_QUOTE_WORDS = 30
PAST = re.compile(r"\b(was|were|went|had|did|ago|last|yesterday)\b", re.IGNORECASE)
READ_BACK = re.compile(r"You told me|Your notes say|I don't|The answer then")
PATCHY = "I may be wrong. My general knowledge is patchy, so check it if it matters."


async def recount(memory: MemoryService, turn: Turn) -> Plan | None:
    if fits(phrases.JUST_SAID, turn.text) and turn.last_line:
        return Plan(f"You said: {' '.join(turn.last_line.split()[: 2 * LONGEST_QUOTE_WORDS])}")
    if fits(phrases.HOW_KNOWN, turn.text) and turn.last_reply:
        return await _source(memory, turn)
    if asked := fits(phrases.EARLIER_ANSWER, turn.text):
        return await _earlier_answer(memory, turn, f"{asked['kind'] or ''} {asked['topic']}")
    if (agenda := fits(phrases.AGENDA, turn.text)) and (days := _days(agenda["when"], turn.now.date())):
        return await _agenda(memory, turn, days)
    if asked := fits(phrases.RECOUNT, turn.text):
        return await _told(memory, turn, "".join(asked.groupdict("").values()))
    return None


def quoting(memories: Sequence[Memory], turn: Turn, closing: str = "") -> Plan:
    """Tells the first few memories, then `closing`."""
    told = memories[:MOST_RECOUNTED]
    quotes = [answers.quote(each, _gist(each), turn.now, sourced=not index) for index, each in enumerate(told)]
    hits, used = [Hit(each, 1.0) for each in told], tuple(each.id for each in told)
    return Plan(" ".join([*quotes, closing]).strip(), hits=hits, used=used)


def _gist(memory: Memory) -> str:
    first, *more = sentences.split(sentences.stated(memory.text, memory.role) or memory.text)
    fitting = len(" ".join([first, *more]).split()) <= LONGEST_QUOTE_WORDS
    return " ".join([first, *more] if fitting else first.split()[:LONGEST_QUOTE_WORDS])


def _listed(facts: Sequence[Memory], turn: Turn, otherwise: str) -> Plan:
    if "else" in turn.text.split():
        facts = [each for each in facts if each.id not in turn.last_used]
        otherwise = "That's all I have."
    more = "There's more, if you ask about something." if len(facts) > MOST_RECOUNTED else ""
    return replace(quoting(facts, turn, more) if facts else Plan(otherwise), deep="optional")


async def _latest(memory: MemoryService, turn: Turn, filters: Filters) -> list[Memory]:
    """What the user has stated and still stands, the newest first. Remarks that only made sense then are left out."""
    _, told = await memory.page(turn.user, replace(filters, role="user"), limit=MOST_READ, timezone=turn.zone)
    stated = [(each, wording.tidy(sentences.stated(each.text))) for each in told if not each.superseded_by]
    return [each for each, text in stated if phrases.FACT.match(text) and len(terms(text)) > 1]


async def _told(memory: MemoryService, turn: Turn, about: str) -> Plan | None:
    period = periods.find(about, turn.now.date())
    topic = re.sub(r"(?i)^\W*(about )?(me\b|myself\b|last time|earlier|before|so far)?", "", about)
    topic = topic.replace(period.words, "") if period else topic
    filters = Filters(since=period.first, until=period.last) if period else Filters()
    if not terms(topic):
        nothing = "I don't remember anything from then." if period else "Nothing yet. Tell me something about yourself."
        return _listed(await _latest(memory, turn, filters), turn, nothing)
    hits = await memory.recall(turn.user, topic, facts_only=True, timezone=turn.zone, filters=filters)
    if not hits and not people.is_personal(topic) and "know" in turn.text:
        return None  # "What do you know about Mars?"
    return _listed([hit.memory for hit in hits], turn, "I don't remember anything about that.")


def _days(when: str, today: date) -> list[date]:
    if not (week := re.fullmatch(r"(?i)(this|next|at the|the) week(end)?", when)):
        return [day] if (day := reckoning.day_named(when, today)) else []
    monday = today + timedelta(7 * (week[1].lower() == "next") - today.weekday())
    return [day for ahead in range(5 if week[2] else 0, 7) if (day := monday + timedelta(ahead)) >= today]


async def _agenda(memory: MemoryService, turn: Turn, days: list[date]) -> Plan | None:
    if turn.has_tools:  # one of them may be a calendar
        return None
    planned = [
        each
        for each in await _latest(memory, turn, Filters())
        if not PAST.search(each.text)
        and reckoning.day_named(each.text, periods.local(each.said_at, turn.zone).date()) in days
    ]
    return _listed(planned, turn, "I don't remember anything planned for then.")


async def _source(memory: MemoryService, turn: Turn) -> Plan:
    if not (told := await last_told(memory, turn)):
        about_them = turn.after_admission or phrases.ABOUT_SELF.search(turn.last_line)
        reason = "I only know what you've told me." if about_them else PATCHY
        return Plan("Let me think.", deep="needed", fallback=saying(reason)) if turn.has_deep else Plan(reason)
    fact = told[0]
    when = wording.day(periods.local(fact.said_at, turn.zone).date(), turn.now.date()).rstrip(",")
    said = f"You told me so {when}." if fact.role == "user" and not fact.speaker else f"It was written down {when}."
    return Plan(f"{said} If it's wrong, tell me and I'll change it.", hits=[Hit(fact, 1.0)], used=turn.last_used)


async def _earlier_answer(memory: MemoryService, turn: Turn, topic: str) -> Plan | None:
    """What an assistant said is only ever quoted as such, since nothing checked it."""
    if not terms(topic):
        return None
    hits = await memory.recall(turn.user, topic, min_score=0, timezone=turn.zone, filters=Filters(role="assistant"))
    for hit in [each for each in hits if not READ_BACK.match(each.memory.text)][:1]:
        exchange = [hit.memory, *await memory.around(turn.user, hit.memory)]
        if set(terms(topic)).intersection(terms(" ".join(each.text for each in exchange))):
            words = " ".join(" ".join(speakable.split(hit.memory.text)[:2]).split()[: 2 * LONGEST_QUOTE_WORDS])
            return Plan(f"The answer then was this. {words}", deep="optional", hits=[hit], used=(hit.memory.id,))
    return Plan("I don't remember saying anything about that.", deep="optional")
