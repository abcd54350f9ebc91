"""Requests that Clarion handles itself, with no model's wording."""

import re
from dataclasses import replace

from memory import periods, sentences
from memory.records import Filters, Hit, Memory
from memory.service import MemoryService
from memory.words import terms
from runtime.first import answers, people, phrases, wording
from runtime.first.phrases import fits
from runtime.first.plan import Erasure, Plan, Turn, saying

CANNOT_ACT = "I can't do that from here. I can only talk, and remember things for when you ask."
MOST_NAMED = 3
MOST_RECOUNTED = 4
LONGEST_QUOTE_WORDS = 30


async def obey(memory: MemoryService, turn: Turn) -> Plan | None:
    text = turn.text
    if turn.to_confirm and fits(phrases.YES, text):
        return Plan("Done. I've forgotten it.", erase=turn.to_confirm)
    if turn.to_confirm and fits(phrases.NO, text):
        return Plan("All right, I'll keep it.")
    if fits(phrases.REPEAT, text):
        again = next(iter(turn.lines("assistant")), "I haven't said anything yet.")
        return Plan(again, used=turn.last_used, to_confirm=turn.to_confirm)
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
    if fits(phrases.TIME, text):
        return Plan(f"It's {turn.now.hour % 12 or 12}:{turn.now:%M %p}.")
    if fits(phrases.DATE, text):
        return Plan(f"It's {turn.now:%A, %B} {turn.now.day}, {turn.now.year}.")
    if recount := fits(phrases.RECOUNT, text):
        return await _recount(memory, turn, recount["when"] or recount["topic"] or "")
    if (acts := phrases.ACTION.match(wording.tidy(text))) or phrases.LIVE_DATA.search(text):
        if turn.has_tools:
            return Plan(wording.subject(text), deep="needed", fallback=saying("Sorry, I couldn't do that."), keep=text)
        return Plan(CANNOT_ACT if acts else "I can't look that up from here.", keep=text)
    small_talk = (reply for form, reply in phrases.SMALL_TALK if fits(form, text))
    return next((Plan(reply, deep="optional") for reply in small_talk), None)


async def _forget(memory: MemoryService, turn: Turn, what: str) -> Plan | None:
    if phrases.EVERYTHING.fullmatch(what):
        question = "That erases everything I know about you, for good. Shall I go ahead?"
        return Plan(question, to_confirm=Erasure(everything=True))
    if phrases.THE_LAST_THING.fullmatch(what):
        ids = turn.last_used or ((kept,) if (kept := await turn.last_kept()) else ())
        doomed = await memory.get_many(turn.user, ids)
    else:
        doomed = await memory.matching(turn.user, what, str(turn.now.tzinfo))
    return ask_to_forget(doomed if any(people.aligned(what, each.text) for each in doomed) else [], turn)


def ask_to_forget(doomed: list[Memory], turn: Turn) -> Plan:
    if not doomed:
        return Plan("I can't find a memory like that, so I've erased nothing.")
    facts = [each for each in doomed if sentences.stated(each.text, each.role)] or doomed
    ids, named = tuple(each.id for each in doomed), facts[:MOST_NAMED]
    which = f"those, and {len(facts) - len(named)} more" if facts != named else "that" if len(facts) == 1 else "those"
    return Plan(f"{_quotes(named, turn)} Shall I forget {which}?", hits=_hits(named), used=ids, to_confirm=Erasure(ids))


async def _recount(memory: MemoryService, turn: Turn, about: str) -> Plan | None:
    period = periods.find(about, turn.now.date())
    topic = re.sub(r"(?i)^\W*(about )?(me\b|myself\b|last time|earlier|before|so far)?", "", about)
    topic = topic.replace(period.words, "") if period else topic
    filters = Filters(since=period.first, until=period.last) if period else Filters()
    zone = str(turn.now.tzinfo)
    if terms(topic):
        hits = await memory.recall(turn.user, topic, facts_only=True, timezone=zone, filters=filters)
        told = [hit.memory for hit in hits]
        if not told and not people.is_personal(topic) and "know" in turn.text:
            return None  # "What do you know about Mars?"
    else:
        _, told = await memory.page(turn.user, replace(filters, role="user"), limit=10 * MOST_RECOUNTED, timezone=zone)
    facts = [each for each in told if sentences.stated(each.text, each.role) and not each.superseded_by]
    if not facts:
        return Plan(f"I don't remember anything {'from then' if period else 'about that'}.", deep="optional")
    more = " There's more, if you ask about something." if len(facts) > MOST_RECOUNTED else ""
    facts = facts[:MOST_RECOUNTED]
    return Plan(_quotes(facts, turn) + more, deep="optional", hits=_hits(facts), used=tuple(each.id for each in facts))


def _hits(memories: list[Memory]) -> list[Hit]:
    return [Hit(each, 1.0) for each in memories]


def _quotes(memories: list[Memory], turn: Turn) -> str:
    texts = [(sentences.stated(each.text, each.role) or each.text).split()[:LONGEST_QUOTE_WORDS] for each in memories]
    pairs = enumerate(zip(memories, texts, strict=True))
    return " ".join(answers.quote(each, " ".join(text), turn.now, sourced=not index) for index, (each, text) in pairs)
