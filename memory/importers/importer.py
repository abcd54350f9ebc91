"""Files into one user's memory, a batch at a time.

Each memory has a key made from its content, and the store refuses a key that it has seen. That is how an import
resumes, adds nothing twice and follows a growing file: there is no separate record of progress to fall out of step.
An edited file is compared with the store line by line, in `passages`.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import tzinfo
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from memory import queries
from memory.importers import passages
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
        batches = _batches(Reader(progress, self._zone).read(sources))
        while (found := await asyncio.to_thread(next, batches, None)) is not None:
            unseen = await self._unseen(found)
            progress.known += len(found) - len(unseen)
            for batch in [*queries.batches(unseen, _BATCH)] or [[]]:
                added = await self._memory.store_many(self._user, batch) if batch else 0
                progress.added += added
                progress.known += len(batch) - added
                yield progress
        progress.fraction, progress.done = 1.0, True
        yield progress

    async def _unseen(self, found: list[Passage | NewMemory]) -> list[NewMemory]:
        unseen: list[NewMemory] = []
        for _, run in groupby(found, _file_of):
            items = list(run)
            if of_file := [item for item in items if isinstance(item, Passage)]:
                unseen += await self._memory.database.read(self._user, passages.unseen, of_file)
            unseen += (item for item in items if isinstance(item, NewMemory))
        return unseen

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


def _batches(reading: Iterator[Passage | NewMemory | None]) -> Iterator[list[Passage | NewMemory]]:
    """A file's passages are never parted, since they are compared with the store together."""
    batch: list[Passage | NewMemory] = []
    steps, file = 0, None
    for item in reading:
        if steps >= _BATCH and not (file and (item is None or _file_of(item) == file)):
            yield batch
            batch, steps = [], 0
        steps += 1
        if item:
            batch.append(item)
            file = _file_of(item)
    if steps:
        yield batch


def _file_of(item: Passage | NewMemory) -> str | None:
    return item.memory.source if isinstance(item, Passage) else None


def _log_changed(path: Path) -> float | None:
    """A live SQLite database grows in its write-ahead log, while its own file stands still."""
    log = Path(f"{path}-wal")
    return log.stat().st_mtime if path.suffix == ".sqlite" and log.exists() else None
