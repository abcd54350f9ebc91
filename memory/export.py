"""All of one user's memories, as JSON Lines that import back whole, or as Markdown to read."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from itertools import groupby

from memory.records import Memory, NewMemory

Everything = AsyncIterator[tuple[Memory, NewMemory]]  # from `MemoryService.everything`

VERSION = 1
# Not `supersedes` and `drew_on`: ids mean nothing in another store, and `history` has the same ties by key.
FIELDS = ("text", "role", "session_id", "said_at", "metadata", "durability", "source", "key", "history")

_PIECE = 1 << 16
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]|^[-+=]", re.MULTILINE)
_JSON = json.JSONEncoder(ensure_ascii=False, default=vars)


async def json_lines(everything: Everything) -> AsyncIterator[str]:
    """In the order of storing, so that the turns of a conversation are neighbours again after an import."""
    piece = ""
    async for stored, portable in everything:
        fields = {name: getattr(portable, name) for name in FIELDS}
        fields |= {"said_at": stored.said_at.isoformat(), "facts": stored.facts}  # an import draws its facts anew
        piece += _JSON.encode({"clarion": VERSION, **fields}) + "\n"
        if len(piece) > _PIECE:
            yield piece
            piece = ""
    yield piece


async def markdown(everything: Everything) -> AsyncIterator[str]:
    """A section a day, oldest first."""
    memories = [stored async for stored, _ in everything]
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
    after += "".join(f"\n  - {_as_text(fact)}" for fact in memory.facts)
    return f"- {memory.said_at:%H:%M} **{_as_text(memory.speaker or memory.role)}:** {_as_text(memory.text)}{after}\n"


def _as_text(text: str) -> str:
    """Escaped and indented, so that a viewer shows the words and neither runs nor fetches anything."""
    return "\n  ".join(_MARKUP.sub(r"\\\g<0>", text.strip()).splitlines())


FORMATS = {"jsonl": json_lines, "markdown": markdown}
