"""Drawing the facts out of memories while nobody waits, and relating each to what is known.

The queue is the database itself: whatever has no vectors from the finder.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, exists, func, select

from llm_adapters.protocol import AdapterError
from llm_adapters.trained import TrainedModel
from memory import facts, queries, ranking, sentences, store
from memory.database import EVERYONE, Database, Scope
from memory.encoders import Floats
from memory.indexes import Indexes
from memory.language import finder, stating
from memory.language.passages import passages
from memory.records import Fact, Idle, Memory, Relation, StoreError
from memory.schema import memories, vectors

_FRESH = 6  # of a user's latest memories, which go first and which a search may wait for
_PATIENCE = 10  # seconds
_BATCH = 8
_MOST_PASSAGES = 40
_NEAR_MEMORIES, _RIVALS, _NEAR = 6, 3, 0.45  # the last is a cosine
_LONGEST_REPLACED = 400  # characters; a longer memory says more than its facts do


@dataclass(frozen=True)
class _Rival:
    """A known fact that the new one, at `place` among its memory's, may bear on."""

    place: int
    fact: Fact
    is_earlier: bool


class Drawing:
    def __init__(self, database: Database, indexes: Indexes, model: TrainedModel, idle: Idle) -> None:
        self._database, self._indexes, self._model, self._idle = database, indexes, model, idle
        self._fresh: dict[str, list[int]] = {}
        self.woken = asyncio.Event()

    def note(self, user: str, memory: Memory) -> Memory:
        """Put a memory that has just been stored ahead of the queue."""
        if sentences.told(memory):
            self._fresh[user] = [*self._fresh.get(user, ()), memory.id][-_FRESH:]
            self.woken.set()
        return memory

    async def pending(self, user: str) -> int:
        if count := await self._database.read(user, _count):
            self.woken.set()
        return count

    async def catch_up(self, user: str) -> None:
        """Draw what this process has just stored. Whatever fails or takes long is left to the background."""
        with suppress(AdapterError, StoreError, TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                await self.run_fresh(user)

    async def run_fresh(self, user: str | None, *, background: bool = False) -> None:
        """For one user or for all, in the order it was said."""
        for each in [user] if user else [*self._fresh]:
            while fresh := self._fresh.get(each):
                try:
                    await self._draw(each, await self._database.read(each, _waiting, fresh[:1]), background)
                finally:  # the queue still has one that failed
                    self._fresh[each] = [i for i in self._fresh.get(each, ()) if i != fresh[0]]
            self._fresh.pop(each, None)

    async def run(self, user: str | None = None) -> int:
        """Draw all that waits, the newest first, and count it. Cancelling keeps what was finished."""
        await self.run_fresh(user, background=True)
        queue, done = await self._database.read(EVERYONE, _queue, user), 0
        for owner, ids in queue.items():
            for batch in queries.batches(ids, _BATCH):
                await self._idle()
                await self.run_fresh(user, background=True)
                async with self._database.claim(f"draw {owner}") as ours:
                    if not ours:
                        break
                    await self._draw(owner, waiting := await self._database.read(owner, _waiting, batch), True)
                    done += len(waiting)
        return done

    async def _draw(self, user: str, batch: Sequence[Memory], background: bool) -> None:
        # A memory that has its facts lacks only its vectors. What a document says is not the user's to state.
        known = await self._database.read(user, facts.of, [memory.id for memory in batch])
        spoken = [memory for memory in batch if memory.role != "document" and memory.id not in known]
        found = await stating.draw(self._model, [sentences.told(memory) for memory in spoken], background)
        drawn = {memory.id: texts for memory, texts in zip(spoken, found, strict=True)}
        for memory in batch:
            texts = drawn.get(memory.id) or [fact.text for fact in known.get(memory.id, ())]
            pieces = passages(sentences.told(memory) or memory.text)[:_MOST_PASSAGES]
            embedded = await asyncio.to_thread(finder.embed, [*pieces, *texts])
            while not await self._relate(user, memory, texts, embedded, background):
                pass  # other facts were kept meanwhile, and may be rivals

    async def _relate(self, user: str, memory: Memory, texts: list[str], embedded: Floats, background: bool) -> bool:
        seen = await self._database.read(user, facts.newest_id)
        current = texts and not memory.superseded_by  # an old wording, or what was replaced outright, changes nothing
        rivals = await self._database.read(user, self._rivals, memory, embedded[-len(texts) :]) if current else []
        pairs = [(r.fact.text, texts[r.place]) if r.is_earlier else (texts[r.place], r.fact.text) for r in rivals]
        ties = [*zip(rivals, await stating.relate(self._model, pairs, background), strict=True)]
        return await self._database.write(user, _keep, memory, texts, embedded, ties, seen)

    def _rivals(self, scope: Scope, memory: Memory, embedded: Floats) -> list[_Rival]:
        """The same speaker's nearest facts: those said earlier that still stand, and any said later."""
        with self._indexes.current(scope) as index:
            others = index["alive"] & index["drawn"] & (index["speaker"] == index.speakers.get(memory.speaker))
            others &= index["current"] | (index["said_at"] >= int(memory.said_at.timestamp()))
            scores = (np.nan_to_num(index.finder.scores(vector, others)) for vector in embedded)
            near = {
                int(index["id"][row]) for each in scores for row in ranking.best(each, each > _NEAR, _NEAR_MEMORIES)
            }
        sources, theirs, candidates = queries.by_id(scope, near - {memory.id}), facts.of(scope, near), []
        for source_id, chunks in facts.vectors_of(scope, [i for i in sources if i in theirs]).items():
            is_earlier = (sources[source_id].said_at, source_id) < (memory.said_at, memory.id)
            for fact, vector in zip(theirs[source_id], chunks[-len(theirs[source_id]) :], strict=True):
                if _counts(fact, sources[source_id], is_earlier):
                    candidates.append((fact, is_earlier, embedded @ vector))
        return [
            _Rival(place, fact, is_earlier)
            for place in range(len(embedded))
            for fact, is_earlier, cosines in sorted(candidates, key=lambda each: -each[2][place])[:_RIVALS]
            if cosines[place] > _NEAR
        ]


def _keep(
    scope: Scope,
    memory: Memory,
    texts: list[str],
    embedded: Floats,
    ties: list[tuple[_Rival, Relation | None]],
    seen: int,
) -> bool:
    """False if the user has facts newer than `seen`, and then nothing is written."""
    if not (_waiting(scope, [memory.id]) and queries.unchanged(scope, [memory])):
        return True  # drawn, forgotten or reworded while the model was writing
    if texts and facts.newest_id(scope) > seen:
        return False
    own = facts.of(scope, [memory.id])[memory.id] or facts.add(scope, memory.id, texts)
    store.attach(scope, memory.id, finder.identity(), embedded)
    store.change(scope, [memory.id])
    for rival, relation in ties:
        earlier, later = (rival.fact, own[rival.place]) if rival.is_earlier else (own[rival.place], rival.fact)
        for outdated in facts.tie(scope, earlier, relation, later) if relation else ():
            _supersede_if_spent(scope, queries.one(scope, outdated))
    return True


def _counts(fact: Fact, source: Memory, is_earlier: bool) -> bool:
    """A later fact counts even if it is outdated in its turn, but not if its words were taken back."""
    return (fact.stands and not source.superseded_by) or not (is_earlier or fact.stands)


def _supersede_if_spent(scope: Scope, memory: Memory) -> None:
    held = facts.of(scope, [memory.id])[memory.id]
    store.drop_derived(scope, [memory.id])
    if all(fact.outdated for fact in held) and not memory.superseded_by and len(memory.text) <= _LONGEST_REPLACED:
        successor = max((fact.memory_id for fact in facts.later(scope, held)), default=memory.id)
        store.change(scope, [memory.id], superseded_by=successor)


def _undrawn() -> ColumnElement[bool]:
    return memories.c.is_fact & ~exists().where(
        vectors.c.memory_id == memories.c.id, vectors.c.model == finder.identity()
    )


def _count(scope: Scope) -> int:
    return int(scope.connection.execute(queries.own(scope, func.count()).where(_undrawn())).scalar_one())


def _queue(scope: Scope, user: str | None) -> dict[str, list[int]]:
    query = select(memories.c.user_id, memories.c.id).where(_undrawn()).order_by(*queries.NEWEST_FIRST)
    found: dict[str, list[int]] = {}
    for owner, memory_id in scope.connection.execute(query.where(memories.c.user_id == user) if user else query):
        found.setdefault(owner, []).append(memory_id)
    return found


def _waiting(scope: Scope, ids: Sequence[int]) -> list[Memory]:
    undrawn = scope.connection.scalars(select(memories.c.id).where(memories.c.id.in_(ids), _undrawn())).all()
    return sorted(queries.by_id(scope, undrawn).values(), key=lambda memory: (memory.said_at, memory.id))
