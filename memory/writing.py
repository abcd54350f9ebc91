"""The way in: models work on a memory first, then one short transaction stores it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memory import association, capture, changes, claims, drafts, encoders, envelope, queries, sentences, store
from memory.database import Database, Scope
from memory.drafts import Draft
from memory.durability import pinned_if_asked
from memory.encoders import Floats
from memory.indexes import Indexes
from memory.records import DERIVED, MAX_TEXT, Exchange, Idle, InvalidInput, Memory, NewMemory

_SLICE = 16  # texts embedded between two looks for a live turn
_BATCH = 128  # memories in one transaction
_NEAREST = 8


class Writer:
    def __init__(self, database: Database, indexes: Indexes, idle: Idle) -> None:
        self._database, self._indexes, self._idle = database, indexes, idle

    async def store(self, user: str, new: NewMemory) -> Memory:
        draft, vector, replaced = await self._database.read(user, self._prepare, new)
        return await self._database.write(user, _store, draft, vector, [memory.id for memory in replaced])

    async def store_many(self, user: str, many: Sequence[NewMemory]) -> int:
        """Each batch is written while the next is embedded."""
        added, batches = 0, queries.batches(many, _BATCH)
        embedding = asyncio.create_task(self._embedded(user, next(batches, [])))
        try:
            for following in [*batches, []]:
                drafted, vectors = await embedding
                embedding = asyncio.create_task(self._embedded(user, following))
                if drafted:
                    await self._idle()
                    added += await self._database.write(user, store.add_unknown, drafted, np.stack(vectors))
                    if user in self._indexes:  # or the next live turn would have all the catching up to do
                        await self._database.read(user, self._indexes.warm)
        finally:
            embedding.cancel()
            await asyncio.gather(embedding, return_exceptions=True)
        return added

    async def keep(self, user: str, new: NewMemory, supersedes: Sequence[int]) -> Memory:
        said, vector, replaced = await self._database.read(user, self._prepare, new)
        said.row["untagged"] = True
        replaces = [*supersedes, *(memory.id for memory in replaced)]
        return await self._database.write(user, capture.keep_said, said, vector, replaces)

    async def keep_reply(self, user: str, exchange: Exchange) -> Memory | None:
        """Only if it adds to `exchange.used`, which has the memory of what was said too. Most replies do not."""
        text = envelope.unwrap(exchange.reply)[:MAX_TEXT]
        if not await self._database.read(user, capture.adds_to, text, exchange.used):
            return None
        new = NewMemory(text, "assistant", exchange.conversation_id, capture.time_of(exchange))
        reply = await asyncio.to_thread(drafts.draft, new)
        reply.row["untagged"] = True
        [vector] = await asyncio.to_thread(embed, [reply])
        return await self._database.write(user, capture.keep_reply, reply, vector, exchange.used, exchange.given)

    async def would_replace(self, user: str, text: str) -> list[Memory]:
        def find(scope: Scope) -> list[Memory]:
            draft = drafts.draft(NewMemory(text))
            found = store.rivals(scope, draft)[0] + self._contradicted(scope, draft)
            return list({memory.id: memory for memory in found}.values())

        return await self._database.read(user, find) if text.strip() else []

    async def edit(self, user: str, memory_id: int, text: str | None, durability: str | None) -> None:
        old = await self._database.read(user, queries.one, memory_id)
        if old.role == DERIVED:
            raise InvalidInput("This memory is derived from others. Edit those, or forget it.")
        if durability is not None:
            drafts.check_durability(durability)
        new = (await asyncio.to_thread(store.revised, old, text=old.text if text is None else text)).row
        if new["text"] != old.text:
            both = await asyncio.to_thread(encoders.embed, [old.text, new["text"]])
            await self._database.write(user, store.reword, memory_id, new["text"], both)
        if durability:
            await self._database.write(user, store.set_durability, memory_id, durability)

    async def _embedded(self, user: str, batch: list[NewMemory]) -> tuple[list[Draft], list[Floats]]:
        known = await self._database.read(user, queries.known_keys, [new.key for new in batch if new.key])
        drafted, vectors = list[Draft](), list[Floats]()
        for part in queries.batches((new for new in batch if new.key not in known), _SLICE):
            await self._idle()
            drafted += (fresh := await asyncio.to_thread(list, map(drafts.draft, part)))
            vectors.extend(await asyncio.to_thread(embed, fresh))
        return drafted, vectors

    def _prepare(self, scope: Scope, new: NewMemory) -> tuple[Draft, Floats, list[Memory]]:
        if new.role != "document":
            new = replace(new, text=_unwrapped(new.text))
        draft = drafts.draft(pinned_if_asked(new))
        vector = embed([draft])[0]
        return draft, vector, self._contradicted(scope, draft, vector)

    def _contradicted(self, scope: Scope, draft: Draft, vector: Floats | None = None) -> list[Memory]:
        """The facts that an announced change overturns in other words than their own, which share no slot with it."""
        if not any(claim.subject and claim.announced for claim in claims.read(draft.fact)):
            return []
        vector = embed([draft])[0] if vector is None else vector
        return [
            old
            for old in (hit.memory for hit in association.nearest(scope, self._indexes, vector, _NEAREST))
            if old.role != "document" and old.speaker == draft.row["speaker"] and old.said_at <= draft.said_at
            if changes.replaces(sentences.stated(old.text, old.role), draft.fact)
        ]


def embed(batch: Sequence[Draft]) -> Floats:
    return encoders.embed([draft.row["text"] for draft in batch])


def _unwrapped(text: str) -> str:
    """Other agents send their messages as they got them. Text that is nothing but wrapping is kept as it is."""
    if len(text) > MAX_TEXT or (bare := envelope.strip_wrapping(text)) == text.replace("\r\n", "\n"):
        return text
    return envelope.unwrap(bare) or text


def _store(scope: Scope, draft: Draft, vector: Floats, replaces: list[int]) -> Memory:
    if draft.new.key and queries.known_keys(scope, [draft.new.key]):
        raise InvalidInput("A memory with this key is stored already, or was forgotten.")
    same = None if draft.new.supersedes or draft.new.key else store.repeated(scope, draft, anywhere=False)
    if same:
        return store.reaffirm(scope, same, draft, replaces)
    return queries.one(scope, store.add(scope, draft, vector, replaces))
