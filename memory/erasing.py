"""Carrying out confirmed erasures. Once one has been started, nothing that happens to its caller stops it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from memory import encoders, forgetting
from memory.capture import Captures
from memory.database import Database
from memory.encoders import Floats
from memory.records import Erasure


class Eraser:
    def __init__(self, database: Database, captures: Captures) -> None:
        self._database, self._captures = database, captures
        self.running: set[asyncio.Task[Erasure]] = set()

    def start(self, user: str, erasure: Erasure, allow_reimport: bool = False) -> asyncio.Future[Erasure]:
        # What was said before "forget everything" goes too. A list has no need to wait: its ids are real already.
        earlier = self._captures.tasks(user) if erasure.everything else []
        self.running.add(task := asyncio.create_task(self._run(user, erasure, earlier, allow_reimport)))
        task.add_done_callback(self.running.discard)
        return asyncio.shield(task)

    async def _run(
        self, user: str, erasure: Erasure, earlier: Sequence[asyncio.Task[object]], allow_reimport: bool
    ) -> Erasure:
        if earlier:
            await asyncio.wait(earlier)
        if erasure.everything:
            gone = await self._database.write(user, forgetting.erase_all, allow_reimport)
        else:
            vectors = await asyncio.to_thread(embed_rest, erasure.rest) if erasure.rest else {}
            gone = await self._database.write(user, forgetting.erase, erasure, vectors)
        return replace(gone, lingers=not await self._database.scrub())


def embed_rest(rest: Mapping[int, str]) -> dict[int, Floats]:
    return dict(zip(rest, encoders.embed([*rest.values()]), strict=True)) if rest else {}
