"""The files behind a path: itself, those in a folder, or those in a zip."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Literal

from memory.drafts import storable
from memory.importers import chunks, limits
from memory.importers.findings import BadInput

Kind = Literal["zip", "json", "jsonl", "sqlite", "markdown", "pdf", "text"]

_TEXT = (
    "txt text rst adoc org tex log csv tsv py pyi js mjs cjs jsx ts tsx vue svelte c h cc cpp hpp cs go rs java kt "
    "scala swift m rb php pl lua r jl dart ex exs hs clj zig sh bash zsh ps1 bat sql css scss html htm xml proto "
    "toml yaml yml"
)
# The first pattern that matches the end of a lower-case name decides.
_KINDS: dict[str, Kind | None] = {
    r"\.jsonl\.deleted\..*": None,
    r"^chat\.html": None,  # a ChatGPT export's second copy of every conversation
    r"\.zip": "zip",
    r"\.json": "json",
    r"\.(jsonl|ndjson)(\.reset\..*|\.zst)?": "jsonl",
    r"^openclaw-agent.*\.sqlite": "sqlite",
    r"\.(md|markdown|mdx)": "markdown",
    r"\.pdf": "pdf",
    rf"\.({_TEXT.replace(' ', '|')})|^(readme|makefile|dockerfile)": "text",
}
_NAME_CHARACTERS = 1000
_NOT_THE_USERS = {"node_modules", "__pycache__", "__MACOSX", "venv", "site-packages"}


@dataclass(frozen=True)
class Source:
    name: PurePath  # what memories give as their source
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # None inside a zip, and for an upload
    named: bool = False  # by the user, not found in a folder or a zip

    @classmethod
    def of(cls, path: Path, zone: tzinfo, named: bool) -> "Source":
        status = path.stat()
        modified = datetime.fromtimestamp(status.st_mtime, zone)
        return cls(PurePath(storable(str(path))), status.st_size, modified, lambda: path.open("rb"), path, named)


def kind_of(name: PurePath) -> Kind | None:
    return next((kind for pattern, kind in _KINDS.items() if re.search(f"(?:{pattern})$", name.name.lower())), None)


def decoded(stream: IO[bytes]) -> IO[str]:
    return io.TextIOWrapper(stream, encoding="utf-8-sig")


def whole_text(source: Source, stream: IO[bytes]) -> str:
    if source.size > limits.TEXT_BYTES:
        raise BadInput(f"larger than the {limits.in_words(limits.TEXT_BYTES)} limit for a text file; split it")
    text = stream.read().decode("utf-8-sig")
    if "\0" in text:
        raise BadInput("holds NUL bytes, so it is binary or UTF-16; save it as UTF-8")
    return re.sub(r"\r+\n|\r", "\n", chunks.clean(text))


def files_in(folder: Path, avoid: Collection[Path], unreadable: Callable[[OSError], None]) -> Iterator[Path]:
    """Regular files in name order. Links to folders are not followed."""
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not _hidden(name) and Path(parent, name) not in avoid)
        paths = (Path(parent, name) for name in sorted(names) if not _hidden(name))
        yield from filter(os.path.isfile, paths)


def members(source: Source, archive: zipfile.ZipFile) -> list[Source]:
    """The files of a zip. They are read as streams, so no name in the archive ever becomes a path on disk."""
    if len(archive.infolist()) > limits.ARCHIVE_FILES:
        raise BadInput(f"holds more than the limit of {limits.ARCHIVE_FILES:,} files")
    found = []
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        name = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")[-_NAME_CHARACTERS:])
        if not entry.is_dir() and not any(map(_hidden, name.parts)):
            opener = partial(_open_member, archive, entry)
            found.append(Source(source.name / name, entry.file_size, _modified(entry, source.modified), opener))
    # zipfile yields no more than a member's stated size, so a false size cannot get past this.
    if sum(member.size for member in found if kind_of(member.name)) > limits.UNZIPPED_BYTES:
        raise BadInput(f"unzips to more than the {limits.in_words(limits.UNZIPPED_BYTES)} limit; unzip it yourself")
    return found


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise BadInput("protected by a password; unzip it yourself")
    # zipfile unpacks the other methods without a bound on memory, or not at all.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput("packed with a method other than deflate; unzip it yourself")
    return archive.open(entry)


def _modified(entry: zipfile.ZipInfo, default: datetime) -> datetime:
    """Tools that keep no dates write 1980, or zeros."""
    try:
        return datetime(*entry.date_time, tzinfo=default.tzinfo) if entry.date_time[0] > 1980 else default
    except ValueError:
        return default


def _hidden(name: str) -> bool:
    return (name.startswith(".") and name != ".openclaw") or name in _NOT_THE_USERS
