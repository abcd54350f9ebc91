"""The one object that the conversation, the HTTP API and the command line use. No call blocks the event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memory import capture, drafts, followups, forgetting, gate, prompts, queries, recall, writing
from memory.conversations import Conversations
from memory.database import Database
from memory.index import Indexes
from memory.question import understand
from memory.records import SIGNALS, Exchange, Filters, Hit, InvalidInput, Memory, NewMemory, Verdict

if TYPE_CHECKING:
    from llm_adapters.scheduler import Scheduler

_CAPTURE_PATIENCE = 0.03  # seconds that a recall waits for a commit, before it reads the exchange from RAM


class MemoryService:
    def __init__(
        self, data: Path, database: Database, scheduler: "Scheduler | None", local: Any, clara: Any, min_score: float
    ) -> None:
        self.data, self.database, self.local, self.clara, self.min_score = data, database, local, clara, min_score
        self._indexes = Indexes(clara.identity if clara else None)
        self._captures = capture.Captures()
        self._writer = writing.Writer(database, self._indexes, scheduler)
        self.conversations = Conversations(database, self._captures.settled)

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        data: Path,
        database: str | None = None,
        *,
        scheduler: "Scheduler | None" = None,
        local: Any = None,
        clara: Any = None,
        min_score: float | None = None,
    ) -> AsyncIterator[Self]:
        opened = await asyncio.to_thread(Database, Path(data), database)
        service = cls(Path(data), opened, scheduler, local, clara, recall.MIN_SCORE if min_score is None else min_score)
        try:
            yield service
        finally:
            await service._captures.flush()
            await opened.close()

    async def store(self, user: str, new: NewMemory) -> Memory:
        return await self._writer.store(user, new)

    async def store_many(self, user: str, batch: Sequence[NewMemory]) -> int:
        return await self._writer.store_many(user, batch)

    def capture(self, user: str, exchange: Exchange) -> asyncio.Task[Memory | None]:
        new = capture.utterance(exchange)
        return self._captures.start(user, new, self._capture(user, new, exchange))

    async def _capture(self, user: str, new: NewMemory | None, exchange: Exchange) -> Memory | None:
        if not new or not (exchange.always or "asked" in new.metadata or (await self.classify(new.text)).search):
            return None
        used, supersedes = [await self._captures.settled(user, ids) for ids in (exchange.used, exchange.supersedes)]
        return await self._writer.keep(user, new, replace(exchange, used=used, supersedes=supersedes))

    async def classify(self, text: str) -> Verdict:
        return await gate.classify(text, gate.by_embedding)

    async def recall(
        self,
        user: str,
        query: str,
        *,
        top_k: int = 5,
        min_score: float | None = None,
        dialogue: Sequence[str] = (),
        timezone: str = "UTC",
        facts_only: bool = False,
        signals: Sequence[str] = SIGNALS,
        **filters: Any,
    ) -> list[Hit]:
        if not signals or not set(signals) <= set(SIGNALS):
            raise InvalidInput(f"signals must be one or more of {', '.join(SIGNALS)}.")
        question = understand(followups.standalone(drafts.storable(query), dialogue), timezone)
        await self._captures.flush(user, _CAPTURE_PATIENCE)
        unsaved = self._captures.unsaved(user)
        search = recall.Search(question, top_k, signals, facts_only, Filters(**filters), None, unsaved)
        hits = await self.database.read(user, recall.run, self._indexes, search)
        return [hit for hit in hits if hit.score >= (self.min_score if min_score is None else min_score)]

    async def would_replace(self, user: str, text: str) -> list[Memory]:
        return await self._writer.would_replace(user, text)

    async def context(self, user: str, hits: Sequence[Hit], timezone: str = "UTC", budget_tokens: int = 800) -> str:
        return await self.database.read(user, prompts.context, hits, timezone, budget_tokens)

    async def briefing(self, user: str, timezone: str = "UTC") -> str:
        return await self.database.read(user, prompts.briefing, timezone)

    async def names(self, user: str) -> list[str]:
        return await self.database.read(user, prompts.names)

    async def warm(self, user: str) -> None:
        await self.database.read(user, self._indexes.warm)

    async def forget(self, user: str, ids: Iterable[int]) -> list[int]:
        await self._captures.flush(user)
        erased = await self.database.write(user, forgetting.erase, await self._captures.settled(user, ids))
        await self.database.scrub()
        return erased

    async def known_keys(self, user: str, keys: Iterable[str]) -> set[str]:
        return await self.database.read(user, queries.known_keys, keys)

    async def everything(self, user: str) -> AsyncIterator[tuple[Memory, NewMemory]]:
        for ids in queries.batches(await self.database.read(user, queries.all_ids)):
            for pair in await self.database.read(user, queries.portable, ids):
                yield pair
