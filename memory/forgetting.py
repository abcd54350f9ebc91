"""Erasing memories, with everything that said them or drew on them."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, delete, insert, literal, select, update

from memory import descriptions, durability, periods, queries, sentences, store, words
from memory.database import Scope
from memory.question import Question
from memory.records import DERIVED, Filters, Hit, Memory
from memory.schema import lines, memories, origins, tombstones, users

_SURE = 0.6
_ASKING = frozenset(words.terms("forget erase delete everything know memory tell say much"))
_IMPLIED = frozenset(words.terms("number name called detail information"))  # "my locker is 41" is a locker number
_SHORTEST_QUOTE = 3  # words; anything shorter turns up in unrelated lines
# A code or a name. "May" and "Monday" turn up in any reply.
_TELLING = re.compile(rf"\w*\d\w{{2,}}|\d{{2,}}|(?<=[a-z,] )(?!(?i:{periods.MONTH}|{periods.WEEKDAY})s?\b)[A-ZÀ-Þ]\w+")


def described(scope: Scope, question: Question, hits: Sequence[Hit], guess: bool) -> list[Memory]:
    """Memories with a sentence that the description fits or, failing that, a sure hit. Their older versions too."""
    period, wanted = question.period, set() if question.only_time else set(question.terms) - _ASKING
    dated = Filters(since=period.first, until=period.last) if period and (question.about_talk or not wanted) else None
    conditions = queries.conditions(scope, dated, str(question.now.tzinfo)) if dated else []
    wanted |= set(words.terms(period.words)) if period and not dated else set()
    conditions += [memories.c.terms.contains(f" {term} ") for term in sorted(wanted)[:32]]
    query = queries.own(scope).where(*conditions).order_by(memories.c.is_fact.desc(), *queries.NEWEST_FIRST)
    holders = [memory for memory in (queries.fetch(scope, query) if conditions else ()) if memory.role != DERIVED]
    found = _fitting(question.text, holders, wanted)
    if wanted - _IMPLIED and not dated and not any(sentences.stated(m.text, m.role) for m in found.values()):
        sure = [hit.memory for hit in hits if hit.score >= _SURE]
        found |= _fitting(question.text, queries.by_id(scope, [m.id for m in sure]).values(), wanted - _IMPLIED)
        # In quite other words it may be the same thing. "My phone number" is near "my passport number", and is not.
        found |= queries.by_id(scope, [m.id for m in sure if guess and wanted.isdisjoint(words.terms(m.text))])
    for batch in queries.batches(found):
        found |= {memory.id: memory for memory in queries.earlier(scope, batch)}
    best = [hit.memory.id for hit in hits]
    return sorted(found.values(), key=lambda memory: memory.id not in best)


def _fitting(description: str, candidates: Collection[Memory], wanted: set[str]) -> dict[int, Memory]:
    holding = [(m, one) for m in candidates for one in sentences.split(m.text) if wanted <= set(words.terms(one))]
    said = [sentence for _, sentence in holding]
    meant = set(descriptions.meant(description, said) if wanted else said)
    return {memory.id: memory for memory, sentence in holding if sentence in meant}


def erase(scope: Scope, ids: Iterable[int], thorough: bool = True) -> list[int]:
    """Returns those of `ids` that existed. What they had replaced passes to their successor, or is current again.

    Unless `thorough`, what only says the same stays.
    """
    if not (asked := queries.by_id(scope, ids)):
        return []
    echo = _Echo(asked.values() if thorough else ())
    replies = queries.own(scope, memories.c.id, memories.c.terms).where(
        memories.c.role == "assistant", memories.c.id.in_(select(origins.c.memory_id))
    )
    echoes = [reply.id for reply in scope.connection.execute(replies) if echo.within(reply.terms.split())]
    doomed = _with_dependants(scope, asked | queries.by_id(scope, echoes), thorough)
    for memory in doomed.values():
        successor, seen = memory.superseded_by, {memory.id}
        while successor is not None and successor in doomed and successor not in seen:
            seen.add(successor)
            successor = doomed[successor].superseded_by
        replaced = scope.connection.scalars(select(memories.c.id).where(memories.c.superseded_by == memory.id)).all()
        store.change(scope, replaced, superseded_by=None if successor in doomed else successor)
    for batch in queries.batches(doomed):
        _bury(scope, memories.c.id.in_(batch))
    _erase_lines(scope, doomed.values(), echo)
    return list(asked)


def expired(scope: Scope) -> dict[str, list[int]]:
    """Of every user, the ephemeral memories whose time is up."""
    found, now = dict[str, list[int]](), datetime.now(UTC)
    brief = select(memories.c.user_id, memories.c.id, memories.c.metadata).where(
        memories.c.user_id.in_(select(users.c.user_id)), memories.c.durability == "ephemeral"
    )
    for user, memory_id, metadata in scope.connection.execute(brief):
        if durability.expiry(metadata) <= now:
            found.setdefault(user, []).append(memory_id)
    return found


def expire(scope: Scope) -> list[int]:
    return erase(scope, expired(scope).get(scope.user, ()), thorough=False)


def erase_all(scope: Scope, allow_reimport: bool) -> int:
    total = queries.count(scope)
    _bury(scope, memories.c.user_id == scope.user)
    scope.connection.execute(delete(lines).where(lines.c.user_id == scope.user))
    if allow_reimport:
        scope.connection.execute(update(tombstones).where(tombstones.c.user_id == scope.user).values(key=None))
    return total


def any_forgotten(scope: Scope, ids: Collection[int]) -> bool:
    gone = select(tombstones.c.user_id).where(tombstones.c.memory_id.in_(ids))
    return bool(ids) and scope.user in scope.connection.scalars(gone).all()


class _Echo:
    """Spots a reply that repeats a fact without citing it, as one drawn from the briefing or the history does."""

    def __init__(self, erased: Iterable[Memory]) -> None:
        facts = [sentences.stated(m.text, m.role) for m in erased if m.role != "document" and len(m.text) < 400]
        self._wholes = [whole for fact in facts if len(whole := set(words.terms(fact))) > 1]
        self._telling = {term for fact in facts for term in words.terms(" ".join(_TELLING.findall(fact)))}

    def within(self, terms: Iterable[str]) -> bool:
        held = set(terms)
        return bool(held & self._telling) or any(whole <= held for whole in self._wholes)


def _with_dependants(scope: Scope, step: dict[int, Memory], thorough: bool) -> dict[int, Memory]:
    doomed: dict[int, Memory] = {}
    while step:
        doomed |= step
        found: set[int] = set()
        for batch in queries.batches(step.values()):
            derived = select(origins.c.memory_id).where(origins.c.origin_id.in_([memory.id for memory in batch]))
            digests = [words.digest(m.text, m.role, m.speaker) for m in batch if thorough and copies_say_the_same(m)]
            copies = queries.own(scope, memories.c.id).where(memories.c.digest.in_(digests))
            found.update(scope.connection.scalars(derived), scope.connection.scalars(copies))
        step = queries.by_id(scope, found - doomed.keys())
    return doomed


def copies_say_the_same(memory: Memory) -> bool:
    """Not so for "Yes", for "I swam today", or for an outdated fact that has since come true again."""
    long = len(memory.text.split()) >= _SHORTEST_QUOTE
    return long and not memory.superseded_by and not periods.find(memory.text, memory.said_at.date())


def _bury(scope: Scope, which: ColumnElement[bool]) -> None:
    marks = select(memories.c.id, memories.c.user_id, literal(scope.revision), memories.c.key).where(which)
    scope.connection.execute(insert(tombstones).from_select(["memory_id", "user_id", "revision", "key"], marks))
    scope.connection.execute(delete(memories).where(which))


def _erase_lines(scope: Scope, doomed: Collection[Memory], echo: _Echo) -> None:
    ids = {memory.id for memory in doomed}
    quotes = [(memory.session_id, _plain(memory.text)) for memory in doomed]
    in_order = select(lines).where(lines.c.user_id == scope.user).order_by(lines.c.conversation_id, lines.c.position)
    positions, answering = [], None
    for line in scope.connection.execute(in_order).all():
        text = _plain(line.text)
        goes = bool(ids.intersection(line.used)) or any(
            (quote in text and quote.count(" ") > _SHORTEST_QUOTE) or (text in quote and talk == line.conversation_id)
            for talk, quote in quotes
        )
        if line.role == "user":
            answering = line.conversation_id if goes else None
        elif answering == line.conversation_id or echo.within(words.terms(line.text)):
            goes = True
        if goes:
            positions.append(line.position)
    for batch in queries.batches(positions):
        scope.connection.execute(delete(lines).where(lines.c.position.in_(batch)))


def _plain(text: str) -> str:
    return f" {' '.join(words.words(text)) or text} "
