"""Erasing memories, with everything that said them or drew on them."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, delete, insert, literal, select, update

from memory import queries, sentences, store, words
from memory.database import Scope
from memory.question import Question
from memory.records import Filters, Hit, Memory
from memory.schema import lines, memories, origins, tombstones

_SURE = 0.6
_ASKING = frozenset(words.terms("forget erase delete everything know memory memories tell say"))
_SHORTEST_QUOTE = 3  # words; anything shorter turns up in unrelated lines


def erase(scope: Scope, ids: Iterable[int]) -> list[int]:
    """Returns those of `ids` that existed. What they had replaced passes to their successor, or is current again."""
    asked = queries.by_id(scope, ids)
    doomed = _with_dependants(scope, asked)
    for memory in doomed.values():
        successor, seen = memory.superseded_by, {memory.id}
        while successor is not None and successor in doomed and successor not in seen:
            seen.add(successor)
            successor = doomed[successor].superseded_by
        replaced = scope.connection.scalars(select(memories.c.id).where(memories.c.superseded_by == memory.id)).all()
        store.change(scope, replaced, superseded_by=None if successor in doomed else successor)
    for batch in queries.batches(doomed):
        _bury(scope, memories.c.id.in_(batch))
    if doomed:
        _erase_lines(scope, doomed.values())
    return list(asked)


def erase_all(scope: Scope, allow_reimport: bool) -> int:
    total = queries.count(scope)
    _bury(scope, memories.c.user_id == scope.user)
    scope.connection.execute(delete(lines).where(lines.c.user_id == scope.user))
    if allow_reimport:
        scope.connection.execute(update(tombstones).where(tombstones.c.user_id == scope.user).values(key=None))
    return total


def described(scope: Scope, question: Question, hits: Sequence[Hit]) -> list[Memory]:
    """Memories with a sentence that holds every word of the description or, failing that, one sure hit."""
    period, wanted = question.period, set() if question.only_time else set(question.terms) - _ASKING
    dated = Filters(since=period.first, until=period.last) if period and (question.about_talk or not wanted) else None
    conditions = queries.conditions(scope, dated, str(question.now.tzinfo)) if dated else []
    wanted |= set(words.terms(period.words)) if period and not dated else set()
    conditions += [memories.c.terms.contains(f" {term} ") for term in sorted(wanted)[:32]]
    query = queries.own(scope).where(*conditions).order_by(memories.c.is_fact.desc(), *queries.NEWEST_FIRST)
    found = {
        memory.id: memory
        for memory in (queries.fetch(scope, query) if conditions else ())
        if any(wanted <= set(words.terms(sentence)) for sentence in sentences.split(memory.text))
    }
    if wanted and not dated and not any(sentences.stated(memory.text, memory.role) for memory in found.values()):
        found = queries.by_id(scope, [hit.memory.id for hit in hits if hit.score >= _SURE]) | found
    for batch in queries.batches(found):
        found |= {memory.id: memory for memory in queries.earlier(scope, batch)}
    best = [hit.memory.id for hit in hits]
    return sorted(found.values(), key=lambda memory: memory.id not in best)


def any_forgotten(scope: Scope, ids: Collection[int]) -> bool:
    gone = select(tombstones.c.user_id).where(tombstones.c.memory_id.in_(ids))
    return bool(ids) and scope.user in scope.connection.scalars(gone).all()


def _with_dependants(scope: Scope, step: dict[int, Memory]) -> dict[int, Memory]:
    doomed: dict[int, Memory] = {}
    while step:
        doomed |= step
        found: set[int] = set()
        for batch in queries.batches(step.values()):
            derived = select(origins.c.memory_id).where(origins.c.origin_id.in_([memory.id for memory in batch]))
            # Copies too, which imports and other conversations may hold, unless they are only a word or two.
            digests = [words.digest(m.text, m.role, m.speaker) for m in batch if len(m.text.split()) >= _SHORTEST_QUOTE]
            copies = queries.own(scope, memories.c.id).where(memories.c.digest.in_(digests))
            found.update(scope.connection.scalars(derived), scope.connection.scalars(copies))
        step = queries.by_id(scope, found - doomed.keys())
    return doomed


def _bury(scope: Scope, which: ColumnElement[bool]) -> None:
    marks = select(memories.c.id, memories.c.user_id, literal(scope.revision), memories.c.key).where(which)
    scope.connection.execute(insert(tombstones).from_select(["memory_id", "user_id", "revision", "key"], marks))
    scope.connection.execute(delete(memories).where(which))


def _erase_lines(scope: Scope, doomed: Collection[Memory]) -> None:
    ids = {memory.id for memory in doomed}
    quotes = [(memory.session_id, _plain(memory.text)) for memory in doomed]
    in_order = select(lines).where(lines.c.user_id == scope.user).order_by(lines.c.conversation_id, lines.c.position)
    positions, echoing = [], None
    for line in scope.connection.execute(in_order).all():
        text = _plain(line.text)
        said = any(
            (quote in text and quote.count(" ") > _SHORTEST_QUOTE)
            or (text in quote and session == line.conversation_id)
            for session, quote in quotes
        )
        # The reply to an erased line is likely to repeat it.
        if said or ids.intersection(line.used) or (line.role == "assistant" and echoing == line.conversation_id):
            positions.append(line.position)
        if line.role == "user":
            echoing = line.conversation_id if said else None
    for batch in queries.batches(positions):
        scope.connection.execute(delete(lines).where(lines.c.position.in_(batch)))


def _plain(text: str) -> str:
    return f" {' '.join(words.words(text)) or text} "
