"""Who is calling, and how they want the conversation to behave."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from llm_adapters.protocol import Tool
from memory.periods import zone
from voice.audio import AudioFormat
from voice.endpoint import Detection


class Refused(Exception):
    """A request that cannot be met. The message names the cause, and the call goes on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


@dataclass(frozen=True)
class Caller:
    user: str = "default"
    conversation_id: str = field(default_factory=lambda: new_id("conv"))
    timezone: str = "UTC"

    def now(self) -> datetime:
        return datetime.now(zone(self.timezone))


@dataclass(frozen=True)
class Options:
    """An unknown `voice`, and no `deep`, mean the server's first."""

    input_format: AudioFormat = field(default_factory=AudioFormat)
    output_format: AudioFormat = field(default_factory=AudioFormat)
    detection: Detection = field(default_factory=Detection)
    create_response: bool = True
    interrupt_response: bool = True
    partials: bool = False
    text_only: bool = False
    language: str = "en"
    voice: str = ""
    speed: float = 1.0
    instructions: str = ""
    tools: Sequence[Tool] = ()
    remote_tools: bool = True
    max_tokens: int = 1024
    deep: str | None = None
    off_record: bool = False
