"""The facts that were drawn from memories. Each belongs to one memory, and goes when that is erased or reworded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from sqlalchemy import ColumnElement, Select, delete, func, insert, or_, select, update

from memory import queries, sentences
from memory.database import Scope
from memory.encoders import Floats
from memory.language import finder
from memory.records import OUTDATING, Belief, Fact, Memory, Relation
from memory.schema import drawn_facts, memories, vectors

_FACT = drawn_facts.c
_STANDS = or_(
    _FACT.relation.is_(None), _FACT.relation == "may replace", (_FACT.relation == "repeats") & _FACT.later_id.is_(None)
)


def of(scope: Scope, memory_ids: Iterable[int]) -> dict[int, list[Fact]]:
    """Each memory's, in the order they were drawn."""
    found = defaultdict(list)
    for fact in _where(scope, _FACT.memory_id, memory_ids):
        found[fact.memory_id].append(fact)
    return found


def vectors_of(scope: Scope, memory_ids: Iterable[int]) -> dict[int, Floats]:
    """The finder's vectors of each memory that has been drawn: its passages', and then its facts'."""
    query = select(vectors).where(vectors.c.memory_id.in_([*memory_ids]), vectors.c.model == finder.identity())
    rows = scope.connection.execute(query)
    return {row.memory_id: np.frombuffer(row.data, np.float16).reshape(row.shape).astype(np.float32) for row in rows}


def later(scope: Scope, facts: Iterable[Fact]) -> list[Fact]:
    """Those that followed these and have not been erased."""
    return _where(scope, _FACT.id, {fact.later_id for fact in facts if fact.later_id})


def latest(scope: Scope, fact: Fact) -> Fact | None:
    """The end of the chain of facts that outdated this one. None if that has been erased."""
    while fact.outdated:  # `tie` makes no circle
        if not (following := later(scope, [fact])):
            return None
        fact = following[0]
    return fact


def current(scope: Scope, limit: int, offset: int = 0) -> tuple[int, list[Belief]]:
    """How many stand, and a page of them, the latest first."""
    total = scope.connection.execute(_standing(scope, func.count())).scalar_one()
    page = _standing(scope, _FACT.id).order_by(*queries.NEWEST_FIRST, _FACT.id).limit(limit).offset(min(offset, total))
    order = list(scope.connection.scalars(page))
    found = {fact.id: fact for fact in _where(scope, _FACT.id, order)}
    cited = {fact.id: [fact.memory_id] for fact in found.values()}
    step = {fact_id: fact_id for fact_id in found}  # from each repeat to the fact that stands for it
    while step:
        repeats = [fact for fact in _where(scope, _FACT.later_id, step) if fact.relation == "repeats"]
        step = {fact.id: step[fact.later_id or 0] for fact in repeats}
        for fact in repeats:
            cited[step[fact.id]].append(fact.memory_id)
    sources = queries.by_id(scope, {memory_id for ids in cited.values() for memory_id in ids})
    beliefs = (Belief(found[i], [sources[m] for m in cited[i] if m in sources]) for i in order if i in found)
    return total, [belief for belief in beliefs if belief.sources]  # some may have been erased meanwhile


def still_said(memory: Memory, held: Sequence[Fact]) -> str:
    """What it states, in its own words; or if some of that is outdated, the facts that are left."""
    partly = any(fact.outdated for fact in held) and not memory.superseded_by
    return " ".join(fact.text for fact in held if not fact.outdated) if partly else sentences.told(memory)


def add(scope: Scope, memory_id: int, texts: Sequence[str]) -> list[Fact]:
    adding = insert(drawn_facts).values(user_id=scope.user, memory_id=memory_id).returning(_FACT.id)
    return [Fact(scope.connection.execute(adding, {"text": text}).scalar_one(), memory_id, text) for text in texts]


def newest_id(scope: Scope) -> int:
    return scope.connection.scalar(select(func.max(_FACT.id)).where(_FACT.user_id == scope.user)) or 0


def tie(scope: Scope, earlier: Fact, relation: Relation, following: Fact) -> set[int]:
    """Returns the memories whose facts it outdated. Repeats are outdated together, and nothing overrules that."""
    now = {fact.id: fact for fact in _where(scope, _FACT.id, [earlier.id, following.id])}
    if len(now) < 2 or now[earlier.id].outdated or _leads_to(scope, now[following.id], earlier.id):
        return set()
    later_id: int | None = following.id
    if relation == "repeats" and (same := now[following.id]).relation in OUTDATING:
        relation, later_id = same.relation, same.later_id
    tied = step = [earlier]
    while relation in OUTDATING and step:
        step = [
            fact for fact in _where(scope, _FACT.later_id, (each.id for each in step)) if fact.relation == "repeats"
        ]
        tied = tied + step
    _set(scope, tied, relation, later_id)
    return {fact.memory_id for fact in tied if relation in OUTDATING}


def pass_on(scope: Scope, doomed: Collection[int], revive: bool) -> None:
    """Before these memories' facts go. What was tied to them passes to the next in line.

    With none, an outdated fact stays so unless they `revive` it.
    """
    going = {fact.id: fact for fact in _where(scope, _FACT.memory_id, doomed)}
    for fact in (each for each in _where(scope, _FACT.later_id, going) if each.id not in going):
        last = going[fact.later_id or 0]
        while last.later_id in going and not last.stands:
            last = going[last.later_id]
        if not last.stands:
            _set(scope, [fact], fact.relation, last.later_id)
        elif fact.outdated and revive:
            # Its memory was superseded for having no fact left, unless by something that none of them knows of.
            successors = {each.memory_id for each in later(scope, of(scope, [fact.memory_id])[fact.memory_id])}
            spent = update(memories).where(memories.c.id == fact.memory_id, memories.c.superseded_by.in_(successors))
            scope.connection.execute(spent.values(superseded_by=None, revision=scope.revision))
            _set(scope, [fact], None, None)


def drop(scope: Scope, memory_id: int) -> None:
    """For a memory that is reworded. Its new facts will outdate again whatever they should."""
    pass_on(scope, [memory_id], revive=True)
    scope.connection.execute(delete(drawn_facts).where(_FACT.memory_id == memory_id))


def _leads_to(scope: Scope, fact: Fact, other_id: int) -> bool:
    step = [fact]
    while step and step[0].id != other_id:
        step = later(scope, step)
    return bool(step)


def _set(scope: Scope, facts: Iterable[Fact], relation: Relation | None, later_id: int | None) -> None:
    tying = update(drawn_facts).where(_FACT.id.in_([fact.id for fact in facts]))
    scope.connection.execute(tying.values(relation=relation, later_id=later_id))


def _standing(scope: Scope, column: ColumnElement[int]) -> Select[int]:
    mine = (_FACT.user_id == scope.user, _STANDS, memories.c.superseded_by.is_(None))
    return select(column).select_from(drawn_facts.join(memories)).where(*mine)


def _where(scope: Scope, column: ColumnElement[int], values: Iterable[int]) -> list[Fact]:
    return [
        Fact(row.id, row.memory_id, row.text, row.relation, row.later_id)
        for batch in queries.batches(values)
        for row in scope.connection.execute(select(drawn_facts).where(column.in_(batch)).order_by(_FACT.id))
        if row.user_id == scope.user
    ]
