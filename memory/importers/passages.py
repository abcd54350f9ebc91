"""The pieces of a note or document, which may have been edited, or partly forgotten, since it was last imported."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from memory import excerpts, queries
from memory.database import Scope
from memory.importers.messages import key_of
from memory.records import NewMemory
from memory.schema import memories

NESTED = " > "  # between the headings and list items above a passage


@dataclass(frozen=True)
class Passage:
    memory: NewMemory
    heading: str = ""  # goes before the text, which may mean little without it
    scope: str = ""  # the same words in another scope are another memory

    @property
    def lines(self) -> list[str]:
        return self.memory.text.split("\n")

    def keys(self) -> list[str]:
        """The key that the passage had, or would have had, at each of its lines. The last is the one it has now."""
        key, keys = key_of(self.memory.role, self.scope, self.heading), []
        for line in self.lines:
            keys.append(key := key_of(key, *line.split()))
        return keys

    def stored_as(self, key: str) -> NewMemory:
        text = f"{self.heading}: {self.memory.text}" if self.heading else self.memory.text
        return replace(self.memory, text=text, key=key)


def unseen(scope: Scope, passages: Sequence[Passage]) -> list[NewMemory]:
    """What is left to store of all one file's passages: the lines that are neither held already nor forgotten."""
    keys = [passage.keys() for passage in passages]
    known = queries.known_keys(scope, (key for each in keys for key in each))
    seen = [max((count for count, key in enumerate(each, 1) if key in known), default=0) for each in keys]
    if seen == [*map(len, keys)]:
        return []
    texts = ((p.memory, text) for p in passages for text in (p.memory.text, *p.heading.split(NESTED)))
    forgotten = excerpts.forgotten(scope, {mark for origin, text in texts for mark in excerpts.marks(origin, text)})
    held = _Held(scope, passages[0].memory.source, forgotten)
    for passage, count in zip(passages, seen, strict=True):  # first, so that a new line like one of these is new
        held.others(passage, passage.lines[:count])
    found = []
    for passage, count, each in zip(passages, seen, keys, strict=True):
        text = "\n".join(held.others(passage, passage.lines[count:])).strip("\n")
        if text and (text == passage.memory.text or excerpts.marks(passage.memory, text)):  # not a stray bracket
            above = (excerpts.without(passage.memory, name, forgotten) for name in passage.heading.split(NESTED))
            left = Passage(replace(passage.memory, text=text), NESTED.join(filter(None, above)))
            found.append(left.stored_as(each[-1]))
    return found


class _Held:
    """The lines that are stored from a file. Each stands for one line of the file as it is now, wherever that is."""

    def __init__(self, scope: Scope, source: str | None, forgotten: Container[int]) -> None:
        self._forgotten = forgotten
        self._unmatched = Counter(
            (day, *line.split())
            for memory in queries.fetch(scope, queries.own(scope).where(memories.c.source == source))
            for line in excerpts.readings(memory)
            for day in ("", str(memory.said_at.date()))
        )

    def others(self, passage: Passage, lines: Sequence[str]) -> list[str]:
        """Matches these lines with stored ones, and gives those that are left, less what was forgotten."""
        left = []
        for line in lines:
            rest = excerpts.without(passage.memory, line, self._forgotten) if self._forgotten else line
            if rest.strip() and self._unmatched[same := (passage.scope, *rest.split())]:
                self._unmatched[same] -= 1
            elif rest or not line:
                left.append(rest)
        return left
