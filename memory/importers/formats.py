"""Which reader a file goes to. Names decide between text, PDF and JSON; the records decide between kinds of JSON."""

import codecs
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import groupby
from typing import IO

import zstandard

from memory.importers import chatgpt, claude, documents, exported, json_stream, limits, notes, openclaw
from memory.importers.findings import BadInput, Problem, Skipped
from memory.importers.messages import Message, label
from memory.importers.passages import Passage
from memory.importers.sources import Source, decoded, kind_of, whole_text
from memory.records import NewMemory

Finding = Message | Passage | NewMemory | Skipped | Problem

_RECORDS_TO_RECOGNISE = 20


class UnknownFormat(BadInput):
    """Expected of many files in a folder or an export, so a fault only in a file that the user named."""


def read(source: Source, stream: IO[bytes], zone: tzinfo) -> Iterator[Finding]:
    """Reads a file that has a kind other than `zip`."""
    match kind_of(source.name):
        case "json":
            yield from _history(json_stream.array(decoded(stream)), source.name.stem, zone)
        case "jsonl" if _starts_an_array(stream):
            yield from _history(json_stream.array(decoded(stream)), source.name.stem, zone)
        case "jsonl":
            if source.name.suffix.lower() == ".zst":
                stream = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True, closefd=False)
            yield from _history(json_stream.lines(decoded(stream)), source.name.name.partition(".")[0], zone)
        case "sqlite":
            yield from _database(source, zone)
        case "pdf":
            if source.size > limits.PDF_BYTES:
                raise BadInput(f"larger than the {limits.in_words(limits.PDF_BYTES)} limit for a PDF")
            yield from documents.read_pdf(source, stream)
        case "markdown" if notes.is_memory(source.name):
            yield from notes.read(source, whole_text(source, stream), zone)
        case _:
            yield from documents.read_text(source, whole_text(source, stream))


def _starts_an_array(stream: IO[bytes]) -> bool:
    start = stream.read(64)
    stream.seek(0)
    return start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")


def _history(records: Iterable[json_stream.Record | Problem], session: str, zone: tzinfo) -> Iterator[Finding]:
    transcript, recognised, unknown = openclaw.Transcript(session), False, 0
    for found in records:
        if not isinstance(found, tuple):
            yield found
            continue
        place, record = found
        reading: Iterator[Finding]
        match record:
            case {"mapping": dict()}:
                reading = chatgpt.read(record, zone)
            case {"chat_messages": _}:
                reading = claude.read(record, zone)
            case {"clarion": _}:
                reading = exported.read(record, zone)
            case {"type": str(kind)} if recognised or label(kind) in openclaw.EVENTS:
                reading = transcript.read(record, zone)
            case _:
                unknown += 1
                if unknown >= _RECORDS_TO_RECOGNISE and not recognised:
                    break
                continue
        recognised = True
        yield from _guarded(place, reading)
    if unknown and not recognised:
        raise UnknownFormat("not a ChatGPT, Claude or Clarion export, nor an OpenClaw transcript")
    yield from (Skipped("unknown record") for _ in range(unknown))


def _database(source: Source, zone: tzinfo) -> Iterator[Finding]:
    if source.path is None:
        raise BadInput("a database is read only where it lies; give its path to `clarion ingest`")
    for session, events in groupby(openclaw.database_events(source.path), key=lambda event: event[0]):
        transcript = openclaw.Transcript(session)
        for _, event in events:
            yield from _guarded(event[0], transcript.read(event[1], zone)) if isinstance(event, tuple) else [event]


def _guarded(place: str, reading: Iterator[Finding]) -> Iterator[Finding]:
    """A record of the wrong shape costs only itself."""
    try:
        yield from reading
    except BadInput as error:
        yield Problem(f"{place}: {error}")
    except KeyError as error:
        yield Problem(f"{place}: the field {error} is missing")
    except (AttributeError, TypeError):
        yield Problem(f"{place}: a field holds the wrong type of value")
