"""What a Wyoming client may send."""

import asyncio
from typing import Any, Literal, cast

from pydantic import BaseModel, Field, model_validator
from wyoming.event import Event, async_read_event

from runtime.call import Refused
from runtime.wire import Label, Text

LARGEST_PART = 4 * 2**20


class Context(BaseModel, extra="allow"):
    conversation_id: Label | None = None
    device_id: Label | None = None


class VoiceChoice(BaseModel):
    name: str | None = None
    language: str | None = None


class Fields(BaseModel):
    """Those of any event's data that Clarion reads."""

    text: Text = ""
    language: str | None = None
    context: Context | None = None
    voice: VoiceChoice | None = None
    transcript_names: list[Label] | None = None
    rate: int = Field(16_000, ge=8000, le=192_000)
    width: Literal[1, 2, 3, 4] = 2
    channels: Literal[1, 2] = 1

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        """The library sends null for what was not given, such as a ping's text."""
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


class _Bounded:
    """The library would read whatever length a header claims."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.readline, self._reader = reader.readline, reader

    async def readexactly(self, length: int) -> bytes:
        if length > LARGEST_PART:
            raise Refused("message_too_large", f"An event's data or payload may be at most {LARGEST_PART >> 20} MiB.")
        return await self._reader.readexactly(length)


async def read(reader: asyncio.StreamReader) -> Event | None:
    """The next event, or None once the client has gone."""
    try:
        event = await async_read_event(cast(Any, _Bounded(reader)))
    except (KeyError, TypeError, AttributeError, RecursionError):  # JSON, but not an event
        event = None
    if event is None and not reader.at_eof():
        raise Refused("invalid_event", "An event must begin with a line of JSON that has a 'type'.")
    return event
