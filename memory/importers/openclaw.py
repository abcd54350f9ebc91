"""OpenClaw's transcripts: events from JSON Lines or from an agent's database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import tzinfo
from pathlib import Path
from typing import Any

import zstandard

from memory.envelope import unwrap
from memory.importers import json_stream, limits
from memory.importers.dates import moment
from memory.importers.findings import BadInput, Problem, Skipped
from memory.importers.messages import Message, label, speaker, words

EVENTS = ("session", "message", "compaction")

_PAGE = (
    "SELECT session_id, seq, event_json, event_zstd FROM transcript_events"
    " WHERE (session_id, seq) > (?, ?) ORDER BY session_id, seq LIMIT 200"
)


class Transcript:
    """One session's events, in order."""

    def __init__(self, session: str) -> None:
        self.session = session

    def read(self, event: dict[str, Any], zone: tzinfo) -> Iterator[Message | Skipped]:
        if (kind := label(event["type"])) == "session":
            self.session = str(event.get("id") or self.session)
            return
        if kind not in EVENTS:
            yield Skipped(f"{kind} event")
            return
        # A summary is the model's account of what was said, not the user's words.
        summary = {"role": "assistant", "content": event.get("summary")}
        message = summary if kind == "compaction" else event["message"]
        if not (role := speaker(message["role"])):
            yield Skipped(f"{message['role']} message")
            return
        wrapped, skipped = words(message.get("content"))
        yield from skipped
        if text := unwrap(wrapped):
            time = event.get("timestamp") or message.get("timestamp")
            yield Message(self.session, str(event.get("id") or time), role, text, moment(time, zone))
        elif wrapped:
            yield Skipped("housekeeping message")


def database_events(path: Path) -> Iterator[tuple[str, json_stream.Record | Problem]]:
    """Each event with its session. Read-only and a page at a time, so that a running OpenClaw is never held up."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)) as database:
        after = ("", -1)
        while rows := database.execute(_PAGE, after).fetchall():
            after = rows[-1][:2]
            for session, seq, plain, packed in rows:
                place = f"session {session}, event {seq}"
                try:
                    yield str(session), (place, json_stream.parse(_unpack(packed) if packed else str(plain)))
                except (BadInput, zstandard.ZstdError, UnicodeDecodeError) as error:
                    yield str(session), Problem(f"{place}: {error}")


def _unpack(packed: bytes) -> str:
    text = zstandard.ZstdDecompressor().stream_reader(packed).read(limits.RECORD_CHARACTERS + 1)
    if len(text) > limits.RECORD_CHARACTERS:
        raise BadInput(f"unpacks to more than the {limits.in_words(limits.RECORD_CHARACTERS)} limit")
    return text.decode()
