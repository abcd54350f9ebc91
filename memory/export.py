"""All of one user's memories, as JSON Lines that import back whole, or as Markdown to read."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

from memory.records import Memory

if TYPE_CHECKING:
    from memory.service import MemoryService

VERSION = 1
BY_ID = ("supersedes", "drew_on")  # ids mean nothing in another store; `history` has the same ties by key

_PIECE = 1 << 16
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]|^[-+=]", re.MULTILINE)


async def json_lines(memory: "MemoryService", user: str) -> AsyncIterator[str]:
    """In the order of storing, so that the turns of a conversation are neighbours again after an import."""
    piece = ""
    async for stored, portable in memory.everything(user):
        fields = {name: value for name, value in asdict(portable).items() if name not in BY_ID}
        record = {"clarion": VERSION, **fields, "said_at": stored.said_at.isoformat()}
        piece += json.dumps(record, ensure_ascii=False) + "\n"
        if len(piece) > _PIECE:
            yield piece
            piece = ""
    yield piece


async def markdown(memory: "MemoryService", user: str) -> AsyncIterator[str]:
    """A section a day, oldest first."""
    memories = [stored async for stored, _ in memory.everything(user)]
    await asyncio.to_thread(memories.sort, key=lambda stored: (stored.said_at.date(), stored.said_at))
    yield "# Memories\n"
    for day, said in groupby(memories, key=lambda stored: stored.said_at.date()):
        yield f"\n## {day}\n\n" + await asyncio.to_thread("".join, map(_item, said))


def _item(memory: Memory) -> str:
    remarks = [
        "no longer current" if memory.superseded_by else "",
        memory.durability if memory.durability != "standard" else "",
        f"from {memory.source}" if memory.source else "",
    ]
    after = f" *({_as_text(', '.join(filter(None, remarks)))})*" if any(remarks) else ""
    return f"- {memory.said_at:%H:%M} **{_as_text(memory.speaker or memory.role)}:** {_as_text(memory.text)}{after}\n"


def _as_text(text: str) -> str:
    """Escaped and indented, so that a viewer shows the words and neither runs nor fetches anything."""
    return "\n  ".join(_MARKUP.sub(r"\\\g<0>", text.strip()).splitlines())


FORMATS = {"jsonl": json_lines, "markdown": markdown}
