"""The protocol's session object, and what it means for the conversation."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, field_validator

from llm_adapters.protocol import Tool
from memory.periods import zone
from runtime.call import Caller, Options, new_id
from runtime.wire import Name, language_code
from voice.audio import AudioFormat
from voice.endpoint import Detection

FORMATS = {"audio/pcm": AudioFormat(), "audio/pcmu": AudioFormat("pcmu", 8000), "audio/pcma": AudioFormat("pcma", 8000)}


class Pcm(BaseModel):
    type: Literal["audio/pcm"] = "audio/pcm"
    rate: Literal[24000] = 24000


class G711(BaseModel):
    type: Literal["audio/pcmu", "audio/pcma"]


Format = Annotated[Pcm | G711, Field(discriminator="type")]


class _Vad(BaseModel):
    create_response: bool = True
    interrupt_response: bool = True


class SemanticVad(_Vad):
    type: Literal["semantic_vad"] = "semantic_vad"
    eagerness: Literal["low", "medium", "high", "auto"] = "auto"

    def detection(self) -> Detection:
        return Detection("semantic", self.eagerness)


class ServerVad(_Vad):
    type: Literal["server_vad"]
    threshold: float = Field(0.5, ge=0, le=1)
    prefix_padding_ms: int = Field(300, ge=0, le=5000)
    silence_duration_ms: int = Field(500, ge=0, le=10_000)

    def detection(self) -> Detection:
        seconds = {"silence_s": self.silence_duration_ms / 1000, "prefix_s": self.prefix_padding_ms / 1000}
        return Detection("silence", "auto", threshold=self.threshold, **seconds)


class Transcription(BaseModel):
    model: Name | None = None
    language: Name | None = None
    prompt: Annotated[str, StringConstraints(max_length=4000)] | None = None


class Input(BaseModel):
    format: Format = Pcm()
    transcription: Transcription | None = None
    turn_detection: Annotated[SemanticVad | ServerVad, Field(discriminator="type")] | None = SemanticVad()


class Output(BaseModel):
    format: Format = Pcm()
    voice: Name | dict[Literal["id"], Name] = "default"
    speed: float = Field(default=1.0, ge=0.25, le=2)


class Audio(BaseModel):
    input: Input = Input()
    output: Output = Output()


class Function(BaseModel):
    type: Literal["function"] = "function"
    name: Name
    description: str | None = ""
    parameters: dict[str, Any] | None = None


class Extension(BaseModel):
    """`session.clarion`."""

    user_id: Name = "default"
    conversation_id: Name = Field(default_factory=lambda: new_id("conv"))
    timezone: Name = "UTC"
    events: bool = False
    off_record: bool = False
    deep: Name | None = None

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        zone(name)
        return name


class Session(BaseModel):
    """Fields that mean nothing to Clarion, such as `noise_reduction`, are accepted and dropped."""

    type: Literal["realtime"] = "realtime"
    model: Name = "clarion"
    instructions: str = Field(default="", max_length=64_000)
    output_modalities: list[Literal["audio", "text"]] = Field(default=["audio"], min_length=1)
    tools: list[Function] = Field(default=[], max_length=128)
    tool_choice: Literal["auto", "none", "required"] | dict[str, Any] = "auto"
    max_output_tokens: Annotated[int, Field(ge=1, le=32_000)] | Literal["inf"] = "inf"
    audio: Audio = Audio()
    clarion: Extension = Field(default_factory=Extension)

    def updated(self, changes: dict[str, Any]) -> "Session":
        """Only what changes is checked again, since a long list of tools would slow every response."""
        merging = self.model_dump(include={name for name, value in changes.items() if isinstance(value, dict)})
        return Session.model_validate(dict(self) | _merged(merging, changes))

    def caller(self) -> Caller:
        return Caller(self.clarion.user_id, self.clarion.conversation_id, self.clarion.timezone)

    def options(self, default_language: str) -> Options:
        heard, spoken, vad = self.audio.input, self.audio.output, self.audio.input.turn_detection
        tools = [Tool(each.name, each.description or "", each.parameters or {"type": "object"}) for each in self.tools]
        return Options(
            input_format=FORMATS[heard.format.type],
            output_format=FORMATS[spoken.format.type],
            detection=vad.detection() if vad else Detection("manual"),
            create_response=bool(vad and vad.create_response),
            interrupt_response=bool(vad and vad.interrupt_response),
            partials=self.clarion.events,
            text_only="audio" not in self.output_modalities,
            language=language_code(heard.transcription.language if heard.transcription else None, default_language),
            voice=spoken.voice if isinstance(spoken.voice, str) else spoken.voice.get("id", ""),
            speed=spoken.speed,
            instructions=self.instructions,
            tools=[] if self.tool_choice == "none" else tools,
            max_tokens=Options.max_tokens if self.max_output_tokens == "inf" else self.max_output_tokens,
            deep=self.clarion.deep,
            off_record=self.clarion.off_record,
        )


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    merged = dict(old)
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            merged[key] = _merged(old[key], value)
        elif value is not None or key in ("turn_detection", "transcription"):  # elsewhere SDKs send null for "unset"
            merged[key] = value
    return merged
