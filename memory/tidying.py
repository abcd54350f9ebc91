"""Sleep's light pass, which runs no model: expire what is due, fade links, merge repeats and pin anchors."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import func, or_

from memory import durability, forgetting, links, queries, store
from memory.database import EVERYONE, Database, Scope
from memory.records import Idle
from memory.schema import memories

_SLICE = 10  # repeats or anchors between two looks for a live turn


async def tidy(database: Database, idle: Idle, user: str) -> Counter[str]:
    done = Counter({"expired": await expire(database, user)})
    done["links faded"] = await database.write(user, links.drop_faded)
    for name, find, act in (("merged", _repeats, _merge), ("pinned", _anchors, _pin)):
        for batch in queries.batches(await database.read(user, find), _SLICE):
            await idle()
            done[name] += await database.write(user, act, batch)
    return done


async def expire(database: Database, user: str | None = None) -> int:
    """One user's ephemeral memories whose time is up, or everyone's."""
    due = [each for each in await database.read(EVERYONE, forgetting.expired) if user in (None, each)]
    try:
        return sum([len(await database.write(each, forgetting.expire)) for each in due])
    finally:  # a write that is cancelled may still commit
        if due:
            await database.scrub()


def _repeats(scope: Scope) -> list[int]:
    digests = queries.own(scope, memories.c.digest).group_by(memories.c.digest).having(func.count() > 1)
    return list(scope.connection.scalars(digests))


def _merge(scope: Scope, digests: Iterable[int]) -> int:
    """The latest of a repeated fact stands for them all. The others stay, as its earlier versions."""
    merged = 0
    for digest in digests:
        same = queries.facts(scope).where(memories.c.digest == digest, memories.c.durability != "ephemeral")
        copies = sorted(queries.fetch(scope, same), key=lambda memory: (memory.said_at, memory.id))
        if len(copies) > 1 and forgetting.copies_say_the_same(kept := copies[-1]):
            for copy in copies[:-1]:
                store.reaffirm(scope, kept, store.revised(copy), [copy.id])
            merged += len(copies) - 1
    return merged


def _anchors(scope: Scope) -> list[int]:
    worded = (memories.c.terms.contains(terms) for terms in (" anchor ", "ever forget ", " alway rememb "))
    return [m.id for m in queries.fetch(scope, queries.facts(scope).where(or_(*worded))) if durability.is_anchor(m)]


def _pin(scope: Scope, ids: Iterable[int]) -> int:
    anchors = [memory for memory in queries.by_id(scope, ids).values() if durability.is_anchor(memory)]
    for memory in anchors:
        store.rewrite(scope, memory.id, store.revised(memory, **durability.anchored(memory)))
    return len(anchors)
