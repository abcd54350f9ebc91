"""The way in: models work on a memory first, then one short transaction stores it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from memory import capture, changes, claims, drafts, encoders, envelope, gate, queries, sentences, store
from memory.database import Database, Scope
from memory.drafts import Draft
from memory.encoders import Floats
from memory.index import Indexes
from memory.records import MAX_TEXT, Exchange, InvalidInput, Memory, NewMemory

if TYPE_CHECKING:
    from llm_adapters.scheduler import Scheduler

_SLICE = 16  # texts embedded between two looks for a live turn
_BATCH = 256  # memories in one transaction
_NEAREST = 8
_RELATED = 0.2  # cosine


class Writer:
    def __init__(self, database: Database, indexes: Indexes, scheduler: "Scheduler | None") -> None:
        self._database, self._indexes, self._scheduler = database, indexes, scheduler

    async def store(self, user: str, new: NewMemory) -> Memory:
        draft, vector, replaced = await self._database.read(user, self._prepare, new)
        return await self._database.write(user, _store, draft, vector, [memory.id for memory in replaced])

    async def store_many(self, user: str, many: Sequence[NewMemory]) -> int:
        added = 0
        for batch in queries.batches(many, _BATCH):
            known = await self._database.read(user, queries.known_keys, [new.key for new in batch if new.key])
            drafted: list[Draft] = []
            vectors = []
            for part in queries.batches((new for new in batch if new.key not in known), _SLICE):
                await self._idle()
                drafted += (fresh := await asyncio.to_thread(list, map(drafts.draft, part)))
                vectors.append(await asyncio.to_thread(embed, fresh))
            if drafted:
                await self._idle()
                added += await self._database.write(user, store.add_unknown, drafted, np.concatenate(vectors))
                if user in self._indexes:  # or the next live turn would have all the catching up to do
                    await self._database.read(user, self._indexes.warm)
        return added

    async def keep(self, user: str, new: NewMemory, exchange: Exchange, tag: bool = False) -> Memory:
        def prepare(scope: Scope) -> capture.Kept:
            said, vector, replaced = self._prepare(scope, new)
            said.row["untagged"] = tag
            replaces, reply = [*exchange.supersedes, *(memory.id for memory in replaced)], None
            if gate.by_rule(text := envelope.unwrap(exchange.reply)[:MAX_TEXT]) is not False:
                reply = drafts.draft(NewMemory(text, "assistant", new.session_id, new.said_at))
            vectors = np.stack([vector, *(embed([reply]) if reply else ())])
            return capture.Kept(said, reply, vectors, list(exchange.used), replaces)

        return await self._database.write(user, capture.keep, await self._database.read(user, prepare))

    async def would_replace(self, user: str, text: str) -> list[Memory]:
        def find(scope: Scope) -> list[Memory]:
            draft = drafts.draft(NewMemory(text))
            found = store.rivals(scope, draft)[0] + self._contradicted(scope, draft)
            return list({memory.id: memory for memory in found}.values())

        return await self._database.read(user, find) if text.strip() else []

    async def reword(self, user: str, memory_id: int, text: str) -> None:
        old = await self._database.read(user, queries.one, memory_id)
        if text != old.text:
            both = await asyncio.to_thread(lambda: embed([store.revised(old), store.revised(old, text=text)]))
            await self._database.write(user, store.reword, memory_id, text, both)

    def _prepare(self, scope: Scope, new: NewMemory) -> tuple[Draft, Floats, list[Memory]]:
        if new.role != "document":
            new = replace(new, text=_unwrapped(new.text))
        draft = drafts.draft(new)
        vector = embed([draft])[0]
        return draft, vector, self._contradicted(scope, draft, vector)

    def _contradicted(self, scope: Scope, draft: Draft, vector: Floats | None = None) -> list[Memory]:
        """The facts that an announced change overturns in other words than their own, which the rules alone miss."""
        if not any(claim.subject and claim.announced for claim in claims.read(draft.fact)):
            return []
        vector = embed([draft])[0] if vector is None else vector
        with self._indexes.current(scope) as index:
            standing = index["alive"] & index["current"] & index["is_fact"]
            cosines = np.nan_to_num(index.dense.scores(vector, index.size)) * standing
            rows = np.flatnonzero(cosines > _RELATED)
            ids = index["id"][rows[np.argsort(-cosines[rows])[:_NEAREST]]].tolist()
        return [
            old
            for old in queries.by_id(scope, ids).values()
            if old.role != "document" and old.speaker == draft.row["speaker"] and old.said_at <= draft.said_at
            if changes.replaces(sentences.stated(old.text, old.role), draft.fact, changes.contradicts)
        ]

    async def _idle(self) -> None:
        if self._scheduler:
            await self._scheduler.idle()


def embed(batch: Sequence[Draft]) -> Floats:
    return encoders.load(store.DENSE_MODEL).embed([draft.row["text"][:2000] for draft in batch])


def _unwrapped(text: str) -> str:
    """Other agents send their messages as they got them. Text that is nothing but wrapping is kept as it is."""
    if len(text) > MAX_TEXT or (bare := envelope.strip_wrapping(text)) == text.replace("\r\n", "\n"):
        return text
    return envelope.unwrap(bare) or text


def _store(scope: Scope, draft: Draft, vector: Floats, replaces: list[int]) -> Memory:
    if draft.new.key and queries.known_keys(scope, [draft.new.key]):
        raise InvalidInput("A memory with this key is stored already, or was forgotten.")
    if not (draft.new.supersedes or draft.new.key) and (same := store.repeated(scope, draft, anywhere=False)):
        if draft.new.durability in ("standard", same.durability) and same.durability != "ephemeral":
            return same
    return queries.one(scope, store.add(scope, draft, vector, replaces))
