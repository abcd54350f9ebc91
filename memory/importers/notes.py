"""Markdown memory, as OpenClaw and Brain CMS keep it: each paragraph or list item is one memory."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from pathlib import PurePath

from markdown_it import MarkdownIt

from memory.envelope import strip_wrapping, unwrap
from memory.importers import chunks
from memory.importers.findings import Skipped
from memory.importers.messages import Message
from memory.importers.passages import NESTED, Passage
from memory.importers.sources import Source
from memory.records import NewMemory

_DAY = re.compile(r"((?:19|20)\d\d)[-_.](\d\d?)[-_.](\d\d?)(?!\d)")
_ANCHOR = re.compile(r"[*`]{0,3}\[ANCHOR\][*`]{0,3}:? *", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n\w[\w -]*:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_FILE_TITLE = re.compile(r"\W*(?:(?:memory|anchors)(?:\.md\b.*)?|long[- ]term memory|daily (?:notes?|log))?\W*", re.I)
_SPEAKER = re.compile(r"^(user|assistant): ?", re.MULTILINE)
_HEADING_CHARACTERS = 200
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).disable("inline")


def is_memory(name: PurePath) -> bool:
    in_memory_folder = "memory" in (part.lower() for part in name.parts[-3:-1])
    return in_memory_folder or name.stem.upper() in ("MEMORY", "ANCHORS") or bool(_DAY.match(name.name))


def read(source: Source, text: str, zone: tzinfo) -> Iterator[Passage | Message | Skipped]:
    file_day = _day(source.name.name, zone)
    if text.lstrip().startswith("# Session:") and _SPEAKER.search(text):
        yield from _saved_session(source.name.stem, text, file_day)
        return
    anchors_only = source.name.stem.upper() == "ANCHORS"
    for headings, block in _blocks(_COMMENT.sub("", _FRONT_MATTER.sub("", strip_wrapping(text)))):
        day = file_day or next(filter(None, (_day(heading, zone) for heading in reversed(headings))), None)
        named = (_ANCHOR.sub("", heading).strip(" :") for heading in headings)
        context = NESTED.join(name for name in named if not _FILE_TITLE.fullmatch(_DAY.sub("", name)))
        for lines in _apart_from_anchors(block):
            permanent = anchors_only or any(map(_ANCHOR.search, [lines, *headings]))
            for chunk in chunks.pack(_ANCHOR.sub("", lines)):
                memory = NewMemory(
                    text=chunk,
                    role="note",
                    said_at=day or source.modified,
                    durability="permanent" if permanent else "standard",
                    source=str(source.name),
                )
                yield Passage(memory, context[-_HEADING_CHARACTERS:], scope=str(day.date()) if day else "")


def _blocks(text: str) -> Iterator[tuple[list[str], str]]:
    """Each paragraph, with the headings above it and the list items that it is nested in."""
    headings: dict[str, str] = {}
    items: list[str] = []
    tokens = _MARKDOWN.parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "list_item_open":
            items.append("")
        elif token.type == "list_item_close":
            items.pop()
        elif before and before.type == "heading_open":
            headings = {tag: name for tag, name in headings.items() if tag < before.tag}
            headings[before.tag] = token.content[:_HEADING_CHARACTERS]
        elif token.type in ("inline", "fence", "code_block"):
            yield [*headings.values(), *filter(None, items)], token.content
            if items and not items[-1]:
                items[-1] = token.content.partition("\n")[0][:_HEADING_CHARACTERS]


def _apart_from_anchors(block: str) -> Iterator[str]:
    """The tag makes a line permanent, not the lines that happen to touch it."""
    plain: list[str] = []
    for line in block.split("\n"):
        if _ANCHOR.search(line):
            yield from ("\n".join(plain), line)
            plain = []
        else:
            plain.append(line)
    yield "\n".join(plain)


def _saved_session(name: str, text: str, day: datetime | None) -> Iterator[Message | Skipped]:
    """OpenClaw saves a session among the notes as `user:` and `assistant:` turns."""
    _, *turns = _SPEAKER.split(text)
    for role, wrapped in zip(turns[::2], turns[1::2], strict=True):
        words = unwrap(wrapped)
        yield Message(name, "", role, words, day) if words else Skipped("housekeeping message")


def _day(name: str, zone: tzinfo) -> datetime | None:
    """Noon of the date that a name starts with: the same day in nearly every time zone."""
    if not (found := _DAY.match(name)):
        return None
    try:
        return datetime(int(found[1]), int(found[2]), int(found[3]), 12, tzinfo=zone)
    except ValueError:
        return None
