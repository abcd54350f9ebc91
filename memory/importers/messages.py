"""A message of any chat, on its way to being a memory."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memory.drafts import storable
from memory.importers import chunks
from memory.importers.findings import Skipped
from memory.records import MAX_NAME, History, NewMemory

_ROLES = {"user": "user", "human": "user", "assistant": "assistant"}
_TIES = 20  # pieces of a long question that its reply is tied to
_SPOKEN_BLOCKS = ("text", "voice_note", "audio_transcription")


@dataclass(frozen=True)
class Message:
    conversation: str
    id: str
    role: str
    text: str
    said_at: datetime | None


class Turns:
    """One file's messages, in order, as memories. A reply may repeat its question, so it is forgotten with it."""

    def __init__(self, source: str, undated: datetime) -> None:
        self._source, self._undated = source, undated
        self._asked: dict[str, list[str]] = {}

    def memories(self, message: Message) -> Iterator[NewMemory]:
        conversation, role = storable(message.conversation)[:MAX_NAME], message.role
        pieces = {key_of(conversation, message.id, role, piece): piece for piece in chunks.split(message.text)}
        if role == "user":
            self._asked = {conversation: list(pieces)[:_TIES]}
        history = None if role == "user" else History(drew_on=self._asked.get(conversation, []))
        for key, piece in pieces.items():
            said_at = message.said_at or self._undated
            yield NewMemory(piece, role, conversation, said_at, source=self._source, key=key, history=history)


def key_of(*identity: str) -> str:
    """A hash, since the key outlives a forgotten memory. No path goes in, so a moved file is still known."""
    return hashlib.blake2b(json.dumps(identity).encode(), digest_size=16).hexdigest()


def label(value: object) -> str:
    return str(value).strip().lower()


def speaker(role: object) -> str | None:
    """`user` or `assistant`; None for tools and the system."""
    return _ROLES.get(label(role))


def words(content: Any) -> tuple[str, list[Skipped]]:
    """The text of a string or a list of blocks, and the blocks that hold none."""
    texts, skipped = [], []
    for block in content if isinstance(content, list) else [content or ""]:
        if isinstance(block, str):
            texts.append(block)
        elif block and (kind := label(block.get("type") or block.get("content_type"))) in _SPOKEN_BLOCKS:
            texts.append(block.get("text") or "")
        elif block:
            skipped.append(Skipped(f"{kind} block"))
    return "\n\n".join(filter(None, (chunks.clean(text).strip() for text in texts))), skipped
