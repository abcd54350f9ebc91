"""One phone call: Twilio's messages in, the conversation's audio out, and marks for what was heard."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import Base64Bytes, BaseModel, Field

from runtime import events
from runtime.call import Caller, Refused
from runtime.conversation import Conversation, converse
from runtime.services import Services
from voice.audio import AudioFormat

PHONE = AudioFormat("pcmu", 8000)


class Start(BaseModel):
    stream_id: str = Field(alias="streamSid", max_length=64)
    parameters: dict[str, str] = Field({}, alias="customParameters")


class Media(BaseModel):
    payload: Base64Bytes
    track: str = "inbound"


class Mark(BaseModel):
    name: str


class Message(BaseModel):
    event: str
    start: Start | None = None
    media: Media | None = None
    mark: Mark | None = None


class Line:
    def __init__(self, stream_id: str, send: Callable[[dict[str, Any]], None]) -> None:
        self._stream_id, self._send_json = stream_id, send
        self._item_id = ""
        self._sent_s = self._heard_s = 0.0
        self._unheard: dict[str, float] = {}  # this reply's marks that have not come back, with their places in it
        self._conversation: Conversation

    async def carry(self, services: Services, caller: Caller, trusted: bool, messages: AsyncIterator[Message]) -> None:
        async with converse(services, caller, self._translate) as conversation:
            self._conversation = conversation
            options = replace(conversation.options, input_format=PHONE, output_format=PHONE, remote_tools=trusted)
            conversation.configure(options)
            conversation.respond()  # whoever answers a phone speaks first
            async for message in messages:
                if message.event == "stop":
                    break
                if message.media and message.media.track == "inbound":
                    await conversation.hear(message.media.payload)
                elif message.mark:
                    self._heard_s = self._unheard.pop(message.mark.name, self._heard_s)
            if self._unheard:
                self._cut(self._item_id, self._heard_s)

    def _translate(self, event: events.Event) -> None:
        match event:
            case events.Said(item_id) if item_id != self._item_id:
                self._item_id, self._sent_s, self._heard_s, self._unheard = item_id, 0, 0, {}
            case events.Audio(samples):
                self._sent_s += len(samples) / PHONE.rate
                name = f"{self._item_id}:{round(1000 * self._sent_s)}"
                self._unheard[name] = self._sent_s
                self._send("media", media={"payload": b64encode(PHONE.encode(samples)).decode()})
                self._send("mark", mark={"name": name})
            case events.SpeechStarted() if self._unheard:
                self._send("clear")
                self._unheard = {}  # Twilio now returns these too, unplayed
                # The conversation is in the middle of ending this reply.
                asyncio.get_running_loop().call_soon(self._cut, self._item_id, self._heard_s)

    def _cut(self, item_id: str, heard_s: float) -> None:
        with suppress(Refused):  # it has been forgotten meanwhile
            self._conversation.truncate(item_id, heard_s)

    def _send(self, event: str, **fields: Any) -> None:
        self._send_json({"event": event, "streamSid": self._stream_id, **fields})
