"""The way in: models work on a memory first, then one short transaction stores it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memory import capture, drafts, encoders, envelope, queries, store
from memory.database import Database, Scope
from memory.drafts import Draft
from memory.drawing import Drawing
from memory.durability import pinned_if_asked
from memory.encoders import Floats
from memory.indexes import Indexes
from memory.records import DERIVED, MAX_TEXT, Exchange, Idle, InvalidInput, Memory, NewMemory

_SLICE = 16  # texts embedded between two looks for a live turn
_BATCH = 128  # memories in one transaction


class Writer:
    def __init__(self, database: Database, indexes: Indexes, drawing: Drawing, idle: Idle) -> None:
        self._database, self._indexes, self._drawing, self._idle = database, indexes, drawing, idle

    async def store(self, user: str, new: NewMemory) -> Memory:
        return self._drawing.note(user, await self._database.write(user, _store, *await self._prepare(user, new)))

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
        self._drawing.woken.set()
        return added

    async def keep(self, user: str, new: NewMemory, supersedes: Sequence[int]) -> Memory:
        said, vector = await self._prepare(user, new)
        said.row["untagged"] = True
        memory = await self._database.write(user, capture.keep_said, said, vector, [*supersedes])
        return self._drawing.note(user, memory)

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
            self._drawing.note(user, await self._database.read(user, queries.one, memory_id))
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

    async def _prepare(self, user: str, new: NewMemory) -> tuple[Draft, Floats]:
        if new.role != "document":
            new = replace(new, text=_unwrapped(new.text))
        draft = await asyncio.to_thread(lambda: drafts.draft(pinned_if_asked(new)))
        if await self._database.read(user, store.repeated, draft, True):  # unless what came between has outdated it
            await self._drawing.catch_up(user)
        return draft, (await asyncio.to_thread(embed, [draft]))[0]


def embed(batch: Sequence[Draft]) -> Floats:
    return encoders.embed([draft.row["text"] for draft in batch])


def _unwrapped(text: str) -> str:
    """Other agents send their messages as they got them. Text that is nothing but wrapping is kept as it is."""
    if len(text) > MAX_TEXT or (bare := envelope.strip_wrapping(text)) == text.replace("\r\n", "\n"):
        return text
    return envelope.unwrap(bare) or text


def _store(scope: Scope, draft: Draft, vector: Floats) -> Memory:
    if draft.new.key and queries.known_keys(scope, [draft.new.key]):
        raise InvalidInput("A memory with this key is stored already, or was forgotten.")
    same = None if draft.new.supersedes or draft.new.key else store.repeated(scope, draft, anywhere=False)
    if same:
        return store.reaffirm(scope, same, draft, ())
    return queries.one(scope, store.add(scope, draft, vector))
