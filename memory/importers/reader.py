"""Many files as one stream of memories. A bad file is named with its cause, and the rest go on."""

import sqlite3
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import IO

import zstandard

from memory.importers import formats
from memory.importers.findings import BadInput, Problem, Skipped
from memory.importers.messages import Message, Turns
from memory.importers.passages import Passage
from memory.importers.sources import Source, kind_of, members
from memory.records import NewMemory

_PROBLEMS_PER_FILE = 10
_KINDS_COUNTED = 50


@dataclass
class Progress:
    file: str = ""
    fraction: float = 0.0
    added: int = 0
    known: int = 0  # imported before: still there, or forgotten since
    skipped: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    done: bool = False


class Reader:
    """Keeps `progress` up to date with all but `added` and `known`, which only the store can tell."""

    def __init__(self, progress: Progress, zone: tzinfo) -> None:
        self._progress = progress
        self._zone = zone

    def read(self, sources: Sequence[Source], share: float = 1.0) -> Iterator[Passage | NewMemory | None]:
        """Yields None where there is only progress to show. `share` is the part of the whole that `sources` make."""
        total = sum(source.size for source in sources if kind_of(source.name)) or 1
        for source in sources:
            weight = share * source.size / total if kind_of(source.name) else 0
            end = self._progress.fraction + weight
            self._progress.file = str(source.name)
            try:
                yield from self._file(source, weight)
            except formats.UnknownFormat as error:
                self._problem(source, str(error)) if source.named else self._skip("other file")
            except BadInput as error:
                self._problem(source, str(error))
            except UnicodeDecodeError:
                self._problem(source, "not UTF-8 text; save it as UTF-8")
            except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, zstandard.ZstdError) as error:
                self._problem(source, f"a damaged archive, or an unfinished download ({error})")
            except sqlite3.Error as error:
                self._problem(source, f"not readable as an OpenClaw database ({error})")
            except OSError as error:
                self._problem(source, error.strerror or type(error).__name__)
            self._progress.fraction = min(end, 1.0)
            yield None

    def _file(self, source: Source, share: float) -> Iterator[Passage | NewMemory | None]:
        if not (kind := kind_of(source.name)):
            raise formats.UnknownFormat("not a type of file that is imported (zip, JSON, Markdown, PDF, text or code)")
        if not source.size and (source.named or source.name.name.startswith("conversations")):
            raise BadInput("the file is empty")
        with source.open() as stream:
            if kind != "zip":
                yield from self._memories(source, stream, share, streamed=kind in ("json", "jsonl"))
            elif not (source.path or source.named):
                raise BadInput("a zip inside a zip; unzip the outer one yourself")
            else:
                with zipfile.ZipFile(stream) as archive:
                    yield from self.read(members(source, archive), share)

    def _memories(
        self, source: Source, stream: IO[bytes], share: float, streamed: bool
    ) -> Iterator[Passage | NewMemory | None]:
        start, position, problems = self._progress.fraction, 0, 0
        turns = Turns(str(source.name), undated=source.modified)
        for finding in formats.read(source, stream, self._zone):
            match finding:
                case Skipped(kind):
                    self._skip(kind)
                    yield None
                case Problem(cause):
                    problems += 1
                    if problems <= _PROBLEMS_PER_FILE:
                        self._problem(source, cause)
                    yield None
                case Message():
                    position += len(finding.text)
                    yield from turns.memories(finding)
                case Passage():
                    position += len(finding.memory.text)
                    yield finding
                case _:
                    yield finding
            if streamed and not stream.closed:
                position = stream.tell()
            self._progress.fraction = max(
                self._progress.fraction, start + share * min(position / (source.size or 1), 1)
            )
        if problems > _PROBLEMS_PER_FILE:
            self._problem(source, f"and {problems - _PROBLEMS_PER_FILE:,} more problems")

    def _skip(self, kind: str) -> None:
        # Kinds come from the file, which could otherwise make the count grow without end.
        counted, kind = self._progress.skipped, kind[:60]
        counted[kind if kind in counted or len(counted) < _KINDS_COUNTED else "other"] += 1

    def _problem(self, source: Source, cause: str) -> None:
        self._progress.problems.append(f"{source.name}: {cause}")
