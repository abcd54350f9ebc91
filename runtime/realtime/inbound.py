"""What a client may send."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter

from llm_adapters.protocol import ToolCall
from runtime.access.bodies import TOO_DEEP, too_deep
from runtime.access.limits import MESSAGE_BYTES, MIB
from runtime.call import Refused, new_id
from runtime.history import Item
from runtime.wire import LONGEST_TEXT, Name, Text

MOST_VALUES = 10_000
PIPECAT_REPLAY = "This is a previously saved conversation."
LongText = Annotated[str, StringConstraints(max_length=200_000)]


class Part(BaseModel):
    type: Literal["input_text", "output_text", "text", "input_audio", "output_audio", "audio"]
    text: Text | None = None
    transcript: Text | None = None


class _Item(BaseModel):
    id: Name | None = None

    def _id(self) -> str:
        return self.id or new_id("item")


class MessageItem(_Item):
    type: Literal["message"]
    role: Literal["user", "assistant", "system"]
    content: list[Part] = Field(max_length=16)

    def to_item(self) -> Item:
        if any(part.type == "input_audio" and part.transcript is None for part in self.content):
            raise Refused("unsupported_content", "Send audio with input_audio_buffer.append, not inside an item.")
        text = " ".join(part.text or part.transcript or "" for part in self.content)
        if len(text) > LONGEST_TEXT:
            raise Refused("invalid_value", f"A message's text may be at most {LONGEST_TEXT} characters.")
        # Pipecat replays both sides of a context as one user message, which must not be kept as the user's words.
        role = "system" if text.lstrip().startswith(PIPECAT_REPLAY) else self.role
        return Item(role, text.strip(), self._id())


class CallItem(_Item):
    type: Literal["function_call"]
    call_id: Name
    name: Name
    arguments: LongText

    def to_item(self) -> Item:
        return Item("assistant", "", self._id(), ToolCall(self.call_id, self.name, self.arguments))


class OutputItem(_Item):
    type: Literal["function_call_output"]
    call_id: Name
    output: LongText

    def to_item(self) -> Item:
        return Item("tool", self.output, self._id(), ToolCall(self.call_id, "", ""))


class UpdateSession(BaseModel):
    type: Literal["session.update"]
    session: dict[str, Any]


class Append(BaseModel):
    type: Literal["input_audio_buffer.append"]
    audio: str


class Command(BaseModel):
    type: Literal["input_audio_buffer.commit", "input_audio_buffer.clear", "output_audio_buffer.clear"]


class Cancel(BaseModel):
    type: Literal["response.cancel"]
    response_id: Name | None = None


class CreateItem(BaseModel):
    type: Literal["conversation.item.create"]
    item: Annotated[MessageItem | CallItem | OutputItem, Field(discriminator="type")]
    previous_item_id: Name | None = None


class OnItem(BaseModel):
    type: Literal["conversation.item.retrieve", "conversation.item.delete"]
    item_id: Name


class Truncate(BaseModel):
    type: Literal["conversation.item.truncate"]
    item_id: Name
    audio_end_ms: int = Field(ge=0, le=10**9)


class ResponseRequest(BaseModel, extra="allow"):
    """Its other fields stand in for the session's, for one response."""

    metadata: dict[Name, Annotated[str, StringConstraints(max_length=512)]] | None = Field(None, max_length=16)
    conversation: Literal["auto"] | None = None
    input: None = None


class CreateResponse(BaseModel):
    type: Literal["response.create"]
    response: ResponseRequest | None = None


class Played(BaseModel):
    """How long after its first audio arrived the client's loudspeaker began a response."""

    type: Literal["clarion.played"]
    response_id: Name
    delay_ms: float = Field(ge=0, le=60_000)


ClientEvent = UpdateSession | Append | Command | Cancel | CreateItem | OnItem | Truncate | CreateResponse | Played
EVENTS: TypeAdapter[ClientEvent] = TypeAdapter(Annotated[ClientEvent, Field(discriminator="type")])
_OBJECT = TypeAdapter(dict[str, Any])


def read(message: str | bytes) -> dict[str, Any]:
    """Raises `Refused` or `ValidationError`."""
    data = message.encode() if isinstance(message, str) else message
    if len(data) > MESSAGE_BYTES:
        raise Refused("message_too_large", f"A message may be at most {MESSAGE_BYTES // MIB} MiB.")
    # Millions of values would take the event loop seconds to parse; one long string does not.
    if len(data) > MIB and data.count(b",") > MOST_VALUES:
        raise Refused("message_too_large", "Only audio may make a message over 1 MiB.")
    if too_deep(data):
        raise Refused("invalid_json", TOO_DEEP)
    return _OBJECT.validate_json(data)
