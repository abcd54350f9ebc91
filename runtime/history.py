"""What has been said in one conversation: what was heard, not what was generated."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from llm_adapters.protocol import Message, ToolCall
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
    used: tuple[int, ...] = ()
    spoken: bool = False
    answered: bool = False
    stored: bool = False
    timeline: Timeline | None = None
    steps: Sequence[Message] = ()  # the server's own tool calls that followed it, which no client sees

    def messages(self) -> list[Message]:
        return [] if self.role == "system" else [Message(self.role, self.text, self.call), *self.steps]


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
            item.text, item.timeline, item.used, item.stored = "", None, (), False
        for item in self.items if items else []:
            item.steps = ()  # a tool's result may quote them

    def unanswered(self) -> list[Item]:
        """The user's latest items, which the next reply is to."""
        said = [item for item in self.items if item.role != "system" and (item.text or item.call)]
        return list(takewhile(lambda item: item.role == "user" and not item.answered, reversed(said)))[::-1]

    def last_reply(self) -> Item | None:
        return next((item for item in reversed(self.items) if item.role == "assistant" and item.text), None)

    def instructions(self) -> list[str]:
        return [item.text for item in self.items if item.role == "system"]

    def messages(self) -> list[Message]:
        """What came before the unanswered items, as far back as a model's context allows."""
        left_out = self._out_of_context.union(self.unanswered())
        items = [item for item in self.items if item not in left_out and (item.text or item.call)]
        if (size := sum(len(item.text) for item in items)) > MOST_CHARACTERS:
            while size > MOST_CHARACTERS // 2 and len(items) > 2:
                size -= len(items[0].text)
                self._out_of_context.add(items.pop(0))
        return [message for item in items for message in item.messages()]
