"""Files into one user's memory, a batch at a time.

Each memory has a key made from its content, and the store refuses a key that it has seen. That alone is how an import
resumes, adds nothing twice and follows a growing file: there is no separate record of progress to fall out of step.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import tzinfo
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from memory.importers.passages import Passage
from memory.importers.reader import Progress, Reader
from memory.importers.sources import Source, files_in
from memory.records import NewMemory

if TYPE_CHECKING:
    from memory.service import MemoryService

_BATCH = 512  # several of the store's transactions, so that it can embed one while it writes another


class Importer:
    def __init__(self, memory: "MemoryService", user: str, zone: tzinfo, avoid: Sequence[Path] = ()) -> None:
        """`zone` dates whatever names no time zone. Folders in `avoid` are never entered."""
        self._memory = memory
        self._user = user
        self._zone = zone
        self._avoid = [path.resolve() for path in avoid]
        self._versions: dict[Path, object] = {}

    async def paths(self, paths: Sequence[Path]) -> AsyncIterator[Progress]:
        """Imports files and folders. A later call reads only the files that have changed."""
        progress = Progress()
        sources = await asyncio.to_thread(lambda: list(self._changed(paths, progress)))
        async for _ in self.sources(sources, progress):
            yield progress

    async def sources(self, sources: Sequence[Source], progress: Progress) -> AsyncIterator[Progress]:
        """Yields `progress` after each batch. Cancelling keeps the batches that were stored."""
        reading = Reader(progress, self._zone).read(sources)
        while batch := await asyncio.to_thread(lambda: list(islice(reading, _BATCH))):
            if found := [item for item in batch if item]:
                added = await self._memory.store_many(self._user, await self._unseen(found))
                progress.added += added
                progress.known += len(found) - added
            yield progress
        progress.fraction, progress.done = 1.0, True
        yield progress

    async def _unseen(self, found: list[Passage | NewMemory]) -> list[NewMemory]:
        keyed = [(item, item.keys() if isinstance(item, Passage) else []) for item in found]
        known = await self._memory.known_keys(self._user, [key for _, keys in keyed for key in keys])
        unseen = (item.unseen(keys, known) if isinstance(item, Passage) else item for item, keys in keyed)
        return [memory for memory in unseen if memory]

    def _changed(self, paths: Sequence[Path], progress: Progress) -> Iterator[Source]:
        def unreadable(error: OSError) -> None:
            if self._is_new(Path(error.filename), error.errno):
                progress.problems.append(f"{error.filename}: {error.strerror}")

        for given in paths:
            given = given.parent.resolve() / given.name if given.is_file() else given.resolve()
            for path in files_in(given, self._avoid, unreadable) if given.is_dir() else [given]:
                try:
                    source = Source.of(path, self._zone, named=path == given)
                except OSError as error:
                    unreadable(error)
                    continue
                if self._is_new(path, (source.size, source.modified, _log_changed(path))):
                    yield source

    def _is_new(self, path: Path, version: object) -> bool:
        last, self._versions[path] = self._versions.get(path), version
        return version != last


def _log_changed(path: Path) -> float | None:
    """A live SQLite database grows in its write-ahead log, while its own file stands still."""
    log = Path(f"{path}-wal")
    return log.stat().st_mtime if path.suffix == ".sqlite" and log.exists() else None
