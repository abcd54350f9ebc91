"""Erasing memories. `plan` says what would go, by recorded ties and never by likeness, and `erase` takes that."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, delete, insert, literal, select, update

from memory import durability, excerpts, facts, periods, queries, scrubbing, store, words
from memory.database import Scope
from memory.encoders import Floats
from memory.records import Erasure, History, InvalidInput, Memory
from memory.schema import forgotten_sentences, lines, memories, origins, tombstones, users

_SHORTEST_QUOTE = 3  # words; anything shorter is said about unrelated things


def plan(scope: Scope, named: Sequence[Memory], earlier_versions: bool = True, undo: bool = False) -> Erasure:
    """What goes with these. A passage that is named by only some of its lines loses only those."""
    stored, asked, rest = queries.by_id(scope, (memory.id for memory in named)), dict[int, Memory](), dict[int, str]()
    for memory in (each for each in named if each.id in stored):
        asked[memory.id] = whole = stored[memory.id]
        if memory.text != whole.text and excerpts.is_passage(whole):
            taken, left = excerpts.cut(whole.text, {line.strip() for line in memory.text.split("\n")})
            if not taken:
                raise InvalidInput(f"Memory {memory.id} has no such line.")
            if left.strip():
                asked[memory.id], rest[memory.id] = replace(whole, text=taken), left
    doomed = dict(asked)
    for batch in queries.batches(asked.keys() - rest.keys() if earlier_versions and not undo else ()):
        doomed = {memory.id: memory for memory in queries.earlier(scope, batch)} | doomed
    doomed = _with_dependants(scope, doomed, copies=not undo)
    along = tuple(doomed[i] for i in sorted(doomed.keys() - asked.keys()))
    return Erasure((*asked, *(memory.id for memory in along)), tuple(asked.values()), along, rest, undo)


def erase(scope: Scope, erasure: Erasure, vectors: Mapping[int, Floats]) -> Erasure:
    """Returns what went: all of it that was still there, and whatever has drawn on it since it was planned.

    `vectors` are those of `erasure.rest`.
    """
    gone, remainders = remove(scope, erasure.ids, erasure.rest, vectors, revive=erasure.undo)
    asked = {memory.id: memory for memory in erasure.asked if memory.id in gone}
    along = tuple(gone[i] for i in sorted(gone.keys() - asked.keys()))
    # An old wording of a passage has the lines that stay, too.
    excerpts.bury(scope, [*asked.values(), *(memory for memory in along if memory.superseded_by not in erasure.rest)])
    ids = (*asked, *(memory.id for memory in along))
    return replace(erasure, ids=ids, asked=tuple(asked.values()), along=along, remainders=tuple(remainders))


def remove(
    scope: Scope, ids: Iterable[int], rest: Mapping[int, str], vectors: Mapping[int, Floats], revive: bool = False
) -> tuple[dict[int, Memory], list[Memory]]:
    """Delete these, with the memories and lines that are tied to them. Returns what went, and `rest` as stored."""
    doomed = _with_dependants(scope, queries.by_id(scope, ids), copies=False)
    heirs = {i: _keep_rest(scope, doomed[i], text, vectors[i]) for i, text in rest.items() if i in doomed}
    _pass_on(scope, doomed, heirs, revive)
    facts.pass_on(scope, doomed, revive)
    for batch in queries.batches(doomed):
        _bury(scope, memories.c.id.in_(batch))
    if doomed:
        _erase_lines(scope, doomed)
    return doomed, list(queries.by_id(scope, heirs.values()).values())


def erase_all(scope: Scope, allow_reimport: bool = False) -> Erasure:
    ids = queries.all_ids(scope)
    if not allow_reimport:
        excerpts.bury(scope, queries.fetch(scope, queries.own(scope).where(memories.c.role.in_(("document", "note")))))
    _bury(scope, memories.c.user_id == scope.user)
    scope.connection.execute(delete(lines).where(lines.c.user_id == scope.user))
    if allow_reimport:
        scope.connection.execute(update(tombstones).where(tombstones.c.user_id == scope.user).values(key=None))
        scope.connection.execute(delete(forgotten_sentences).where(forgotten_sentences.c.user_id == scope.user))
    return Erasure(tuple(ids), everything=True)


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
    remove(scope, due := expired(scope).get(scope.user, []), {}, {}, revive=True)
    return due


def any_forgotten(scope: Scope, ids: Collection[int]) -> bool:
    gone = select(tombstones.c.user_id).where(tombstones.c.memory_id.in_(ids))
    return bool(ids) and scope.user in scope.connection.scalars(gone).all()


def drawn_on(scope: Scope, reply: str, given: Iterable[int]) -> list[int]:
    """Of the memories that a reply was given, those that it shares a word with, or that can no longer be compared."""
    ids, said = list(dict.fromkeys(given)), set(words.terms(reply))
    found = queries.by_id(scope, ids)
    return [i for i in ids if i not in found or said.intersection(words.terms(found[i].text))]


def copies_say_the_same(memory: Memory) -> bool:
    """Not so for "Yes", for "I swam today", or for an outdated fact that has since come true again."""
    long = len(memory.text.split()) >= _SHORTEST_QUOTE
    return long and not memory.superseded_by and not periods.find(memory.text, memory.said_at.date())


def _with_dependants(scope: Scope, step: dict[int, Memory], copies: bool) -> dict[int, Memory]:
    doomed: dict[int, Memory] = {}
    while step:
        doomed |= step
        found: set[int] = set()
        for batch in queries.batches(step.values()):
            derived = select(origins.c.memory_id).where(origins.c.origin_id.in_([memory.id for memory in batch]))
            digests = [words.digest(m.text, m.role, m.speaker) for m in batch if copies and copies_say_the_same(m)]
            same = queries.own(scope, memories.c.id).where(memories.c.digest.in_(digests))
            found.update(scope.connection.scalars(derived), scope.connection.scalars(same))
        step = queries.by_id(scope, found - doomed.keys())
    return doomed


def _keep_rest(scope: Scope, passage: Memory, text: str, vector: Floats) -> int:
    """Under a new id, so that all that knew the old one learns that it is forgotten."""
    rest = store.add(scope, store.revised(passage, text=text, key=None, history=History()), vector)
    store.change(scope, [rest] if passage.superseded_by else [], superseded_by=passage.superseded_by)
    return rest


def _pass_on(scope: Scope, doomed: Mapping[int, Memory], heirs: Mapping[int, int], revive: bool) -> None:
    """What they had replaced passes to their successor. With none, it stays outdated unless they `revive` it."""
    for batch in queries.batches(doomed):
        replaced = select(memories.c.id, memories.c.superseded_by).where(memories.c.superseded_by.in_(batch))
        for old, successor in scope.connection.execute(replaced).all():
            seen = set[int]()
            while successor in doomed and successor not in seen:
                seen.add(successor)
                successor = heirs.get(successor) or doomed[successor].superseded_by
            if successor in doomed or not (successor or revive):
                successor = old
            if old not in doomed:
                store.change(scope, [old], superseded_by=successor)


def _bury(scope: Scope, which: ColumnElement[bool]) -> None:
    marks = select(memories.c.id, memories.c.user_id, literal(scope.revision), memories.c.key).where(which)
    scope.connection.execute(insert(tombstones).from_select(["memory_id", "user_id", "revision", "key"], marks))
    scope.connection.execute(delete(memories).where(which))
    scrubbing.owe(scope.connection)


def _erase_lines(scope: Scope, doomed: Mapping[int, Memory]) -> None:
    """The lines that are tied to these memories or are untied copies of them, and the answers to the user's."""
    copies = {words.digest(memory.text) for memory in doomed.values() if copies_say_the_same(memory)}
    in_order = select(lines).where(lines.c.user_id == scope.user).order_by(lines.c.conversation_id, lines.c.position)
    positions, answering = [], None
    for line in scope.connection.execute(in_order).all():
        tied = any(i in doomed for i in line.used) if line.used else words.digest(line.text) in copies
        if line.role == "user":
            answering = line.conversation_id if tied else None
        if tied or answering == line.conversation_id:
            positions.append(line.position)
    for batch in queries.batches(positions):
        scope.connection.execute(delete(lines).where(lines.c.position.in_(batch)))
