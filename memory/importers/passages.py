"""A piece of a note or document, which may have grown since it was last imported."""

from collections.abc import Container
from dataclasses import dataclass, replace

from memory.importers.messages import key_of
from memory.records import NewMemory


@dataclass(frozen=True)
class Passage:
    memory: NewMemory
    heading: str = ""  # goes before the text, which may mean little without it
    scope: str = ""  # the same words in another scope are another memory

    def keys(self) -> list[str]:
        """The key that the passage had, or would have had, at each of its lines. The last is the one it has now."""
        key, keys = key_of(self.memory.role, self.scope, self.heading), []
        for line in self.memory.text.split("\n"):
            keys.append(key := key_of(key, *line.split()))
        return keys

    def unseen(self, keys: list[str], known: Container[str]) -> NewMemory | None:
        """The lines after those that were imported before, and perhaps forgotten since."""
        seen = max((count for count, key in enumerate(keys, 1) if key in known), default=0)
        if not (text := "\n".join(self.memory.text.split("\n")[seen:]).strip("\n")):
            return None
        return replace(self.memory, text=f"{self.heading}: {text}" if self.heading else text, key=keys[-1])
