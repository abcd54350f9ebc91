"""What has been said in one conversation: what was heard, not what was generated."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, Self

from llm_adapters.protocol import Message, ToolCall
from memory.records import Line
from runtime.call import Refused, new_id
from runtime.playout import Timeline

# Both limits are met by dropping a block at a time, so that providers' prompt caches hit between drops.
MOST_ITEMS = 400
MOST_CHARACTERS = 24_000


@dataclass(eq=False)
class Item:
    """An assistant's item may be a `call`, and a `tool` item is that call's result."""

    role: Literal["user", "assistant", "system", "tool"]
    text: str
    id: str = field(default_factory=lambda: new_id("item"))
    call: ToolCall | None = None
    used: tuple[int, ...] = ()  # the memories that it tells
    sources: tuple[int, ...] = ()  # those that it is forgotten with
    given: tuple[int, ...] = ()  # those that it may have drawn on, until it is written
    spoken: bool = False
    answered: bool = False
    unkept: bool = False  # it was off the record or private
    stored: bool = False  # it is on disk, or on its way
    written: bool = False
    timeline: Timeline | None = None
    steps: Sequence[Message] = ()  # the server's own tool calls that followed it, which no client sees
    shown: Collection[int] = ()  # the memories in those steps

    @classmethod
    def from_line(cls, line: Line) -> Self:
        sources = (*line.used, *line.sources)
        return cls(
            line.role, line.text, line.id, used=line.used, sources=sources, answered=True, stored=True, written=True
        )

    def messages(self) -> list[Message]:
        return [] if self.role == "system" else [Message(self.role, self.text, self.call), *self.steps]


@dataclass(frozen=True)
class Background:
    """What a deep model is told besides the turn. It is `stale` if something was erased after the plan was made."""

    history: Sequence[Message] = ()
    key_facts: str = ""
    given: Collection[int] = ()
    stale: bool = False


def messages(items: Iterable[Item]) -> list[Message]:
    return [message for item in items if item.text or item.call for message in item.messages()]


def provenance(items: Iterable[Item]) -> set[int]:
    """Every memory behind these items."""
    return {memory_id for item in items for memory_id in (*item.sources, *item.given, *item.shown)}


def last_reply(items: Sequence[Item]) -> Item | None:
    return next((item for item in reversed(items) if item.role == "assistant" and item.text), None)


class History:
    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.items = list(items)[-MOST_ITEMS:]
        self._out_of_context: set[Item] = set()

    def find(self, item_id: str, code: str = "item_not_found") -> Item:
        for item in self.items:
            if item.id == item_id:
                return item
        raise Refused(code, "The conversation has no item with that id.")

    def add(self, item: Item, after: str | None = None) -> str | None:
        """Put the item last, after another, or first if `after` is "root". Returns the id of the one before it."""
        if any(other.id == item.id for other in self.items):
            raise Refused("item_already_exists", "The conversation already has an item with that id.")
        at = len(self.items) if after is None else 0 if after == "root" else self.items.index(self.find(after)) + 1
        previous = self.items[at - 1].id if at else None
        self.items.insert(at, item)
        if len(self.items) > MOST_ITEMS:
            self.remove(self.items[: MOST_ITEMS // 4])
        return previous

    def remove(self, items: Collection[Item]) -> None:
        self.items = [item for item in self.items if item not in items]
        self._out_of_context.difference_update(items)

    def blank(self, items: Collection[Item]) -> None:
        """Erase their words. The items stay, since the client may still name them."""
        for item in items:
            item.text, item.timeline, item.stored, item.written = "", None, False, False
            item.used = item.sources = item.given = item.steps = item.shown = ()

    def drop_unkept(self) -> None:
        """Erase the words of the finished turns that were not kept."""
        self.blank([item for item in self.items if item.unkept and item.answered])

    def drop_steps(self) -> None:
        for item in self.items:
            item.steps = item.shown = ()

    def follows_unkept(self, item: Item) -> bool:
        """Whether it is the result of a call that was not kept."""
        return any(item.call and other.call and other.call.id == item.call.id for other in self.items if other.unkept)

    def unanswered(self) -> list[Item]:
        """The user's latest items, which the next reply is to."""
        said = [item for item in self.items if item.role != "system" and (item.text or item.call)]
        return list(takewhile(lambda item: item.role == "user" and not item.answered, reversed(said)))[::-1]

    def last_reply(self) -> Item | None:
        return last_reply(self.items)

    def instructions(self) -> list[str]:
        return [item.text for item in self.items if item.role == "system"]

    def context(self) -> list[Item]:
        """What came before the unanswered items, as far back as a model's context allows."""
        left_out = self._out_of_context.union(self.unanswered())
        items = [item for item in self.items if item not in left_out and (item.text or item.call)]
        if (size := sum(len(item.text) for item in items)) > MOST_CHARACTERS:
            while size > MOST_CHARACTERS // 2 and len(items) > 2:
                size -= len(items[0].text)
                self._out_of_context.add(items.pop(0))
        return items
