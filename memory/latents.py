"""What CLaRa adds to the memory: latents for each text, a third signal for recall, and answers from the latents."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import select

from llm_adapters.protocol import AdapterError
from memory import queries, store
from memory.database import Database, Scope
from memory.encoders import Floats
from memory.records import Memory
from memory.schema import vectors

if TYPE_CHECKING:
    from memory.clara import Clara

log = logging.getLogger(__name__)


class Latents:
    def __init__(self, database: Database, clara: "Clara") -> None:
        self._database, self._clara = database, clara
        self.model = clara.identity

    async def compress(self, user: str, batch: list[Memory], background: bool = True) -> None:
        made = await self._clara.compress([*map(_as_read, batch)], background=background)

        def keep(scope: Scope) -> None:
            standing = queries.unchanged(scope, batch)
            for memory, compressed in zip(batch, made, strict=True):
                if memory.id in standing:
                    store.attach(scope, memory.id, self.model, compressed.latents)
                    store.change(scope, [memory.id], mse_loss=float(compressed.mse_loss))

        await self._database.write(user, keep)

    async def with_latents(self, user: str, memory: Memory) -> Memory:
        """The memory once it is compressed. If the model fails, that is left to the background."""
        try:
            await self.compress(user, [memory], background=False)
        except AdapterError as error:
            log.warning("A memory's latents are left for later: %s", error)
        return await self._database.read(user, queries.one, memory.id)

    async def of_query(self, text: str) -> Floats | None:
        try:
            return await self._clara.encode_query(text)
        except AdapterError as error:
            log.warning("Recall goes on without latents: %s", error)
            return None

    async def stored(self, user: str, listed: Sequence[Memory]) -> dict[int, Floats]:
        """For those whose text is as stored: a hit that was cut down must not be answered from the whole."""

        def read(scope: Scope) -> dict[int, Floats]:
            whole = vectors.c.memory_id.in_(list(queries.unchanged(scope, listed)))
            rows = scope.connection.execute(select(vectors).where(whole, vectors.c.model == self.model))
            return {r.memory_id: np.frombuffer(r.data, np.float16).astype(np.float32).reshape(r.shape) for r in rows}

        return await self._database.read(user, read)

    async def answer(
        self, user: str, query: str, listed: Sequence[Memory], max_tokens: int
    ) -> AsyncGenerator[str, None]:
        latents = await self.stored(user, listed)
        if missing := [memory for memory in listed if memory.id not in latents]:
            made = await self._clara.compress([*map(_as_read, missing)])
            latents |= {memory.id: one.latents for memory, one in zip(missing, made, strict=True)}
        async with aclosing(self._clara.answer(query, [latents[m.id] for m in listed], max_tokens)) as pieces:
            async for piece in pieces:
                yield piece


def _as_read(memory: Memory) -> str:
    return f"{memory.role}: {memory.text}"
