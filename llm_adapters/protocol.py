"""What the conversation needs from a language model."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol


class AdapterError(Exception):
    """A provider cannot be used or has failed. The message names the cause and holds none of the user's words."""


class Refusal(AdapterError):
    """The model declined to answer. No other provider is asked in its place."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Message:
    """One message. An assistant's may hold a `call`; a `tool` message holds that call's result as its text."""

    role: Literal["user", "assistant", "tool"]
    text: str
    call: ToolCall | None = None


@dataclass(frozen=True)
class Prompt:
    """Ordered from what changes least to what changes most, so that prefix caches hit."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    max_tokens: int = 1024


class Adapter(Protocol):
    def stream(self, prompt: Prompt) -> AsyncGenerator[str | ToolCall, None]:
        """Yield the reply as it comes, or raise `AdapterError`. Closing the generator stops the work at once.

        Tool calls come last, and only from a reply that ended properly.
        """
