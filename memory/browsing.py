"""The part of the memory service that only looks things up, and needs neither a model nor an index."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from memory import facts, mood, prompts, queries
from memory.capture import Captures, Held, utterance
from memory.database import Database
from memory.records import UNFILTERED, Belief, Exchange, Fact, Filters, Hit, Memory, NewMemory, Quoted

_CAPTURE_PATIENCE = 0.03  # seconds


class Browsing:
    def __init__(self, database: Database) -> None:
        self.database, self._captures = database, Captures()

    async def get(self, user: str, memory_id: int) -> Memory:
        return await self.database.read(user, queries.one, memory_id)

    async def get_many(self, user: str, ids: Iterable[int], wait: bool = True) -> list[Memory]:
        """Those that exist, in the order given. Unless `wait`, one that is being captured keeps its provisional id."""
        wanted = await self._captures.settled(user, ids) if wait else self._captures.current(user, ids)
        found = {each.id: each for each in self._captures.unsaved(user)}
        found |= await self.database.read(user, queries.by_id, wanted)
        return [found[i] for i in wanted if i in found]

    def hold(self, user: str, exchange: Exchange | None = None) -> Held:
        """An id for a capture to come. Recall finds what the user said until it is committed, or released."""
        return self._captures.hold(user, utterance(exchange) if exchange else None)

    def release(self, held: Held) -> None:
        self._captures.release(held)

    async def unsaved(self, user: str) -> list[Memory]:
        """What is waiting for the store to work again, under provisional ids."""
        await self._captures.flush(user)
        return self._captures.unsaved(user)

    async def facts(self, user: str, limit: int = 200, offset: int = 0) -> tuple[int, list[Belief]]:
        """How many facts are current, and a page of them, the latest first."""
        return await self.database.read(user, facts.current, limit, offset)

    async def facts_of(self, user: str, ids: Iterable[int]) -> dict[int, list[Fact]]:
        return dict(await self.database.read(user, facts.of, [*ids]))

    async def earlier(self, user: str, memory_id: int) -> list[Memory]:
        return await self.database.read(user, queries.earlier, [memory_id])

    async def around(self, user: str, memory: Memory) -> list[Memory]:
        """The two turns on either side of it in its conversation."""
        return await self.database.read(user, queries.around, memory, 2)

    async def page(
        self, user: str, filters: Filters = UNFILTERED, *, limit: int = 20, offset: int = 0, timezone: str = "UTC"
    ) -> tuple[int, list[Memory]]:
        """How many match, and a page of them, newest first."""
        await self._catch_up(user)
        return await self.database.read(user, queries.page, filters, timezone, limit, offset)

    async def count(self, user: str) -> int:
        return await self.database.read(user, queries.count)

    async def facets(self, user: str) -> dict[str, dict[str, int]]:
        return await self.database.read(user, queries.facets)

    async def mood(self, user: str) -> dict[str, float]:
        return await self.database.read(user, mood.current)

    async def names(self, user: str) -> list[str]:
        return await self.database.read(user, prompts.names)

    async def briefed(self, user: str, timezone: str = "UTC", before: datetime | None = None) -> Quoted:
        return await self.database.read(user, prompts.briefing, timezone, before)

    async def briefing(self, user: str, timezone: str = "UTC") -> str:
        return (await self.briefed(user, timezone)).text

    async def quoted(
        self, user: str, hits: Sequence[Hit], timezone: str = "UTC", budget_tokens: int = 800, query: str = ""
    ) -> Quoted:
        return await self.database.read(user, prompts.context, hits, timezone, budget_tokens, query)

    async def context(
        self, user: str, hits: Sequence[Hit], timezone: str = "UTC", budget_tokens: int = 800, query: str = ""
    ) -> str:
        return (await self.quoted(user, hits, timezone, budget_tokens, query)).text

    async def known_keys(self, user: str, keys: Iterable[str]) -> set[str]:
        return await self.database.read(user, queries.known_keys, keys)

    async def everything(self, user: str) -> AsyncIterator[tuple[Memory, NewMemory]]:
        """Every memory by id, history too, each beside what `store_many` needs to bring it back whole."""
        await self._captures.flush(user)
        for ids in queries.batches(await self.database.read(user, queries.all_ids)):
            drawn = await self.database.read(user, facts.of, ids)
            for memory, portable in await self.database.read(user, queries.portable, ids):
                current = [fact.text for fact in drawn[memory.id] if not (fact.outdated or memory.superseded_by)]
                yield replace(memory, facts=current), portable

    async def _catch_up(self, user: str) -> None:
        """Give the user's latest exchange a moment to be committed."""
        await self._captures.flush(user, _CAPTURE_PATIENCE)
