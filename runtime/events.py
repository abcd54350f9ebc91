"""What a conversation tells its frontend. No wire format is implied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from memory.records import Hit
from runtime.history import Item
from runtime.trace import Trace
from voice.audio import Samples

Source = Literal["first", "deep", "fallback"]
Status = Literal["completed", "cancelled", "failed"]


@dataclass(frozen=True)
class SpeechStarted:
    """During a reply this comes only for a real interruption, since clients stop playing at it."""

    item_id: str
    at: float


@dataclass(frozen=True)
class SpeechStopped:
    item_id: str
    at: float


@dataclass(frozen=True)
class PartialTranscript:
    item_id: str
    text: str


@dataclass(frozen=True)
class Heard:
    item: Item
    previous_id: str | None
    seconds: float


@dataclass(frozen=True)
class ReplyStarted:
    id: str
    metadata: Mapping[str, str] | None
    text_only: bool
    previous_id: str | None


@dataclass(frozen=True)
class Recalled:
    gate: str | None
    hits: Sequence[Hit]


@dataclass(frozen=True)
class Said:
    """A clause, as its audio begins."""

    item_id: str
    text: str
    source: Source


@dataclass(frozen=True)
class Audio:
    """At the rate of the caller's output format."""

    samples: Samples


@dataclass(frozen=True)
class DeepFailed:
    message: str


@dataclass(frozen=True)
class ReplyEnded:
    """`text` is what was heard. `calls` are for the client's tools."""

    status: Status
    reason: str | None
    text: str
    calls: Sequence[Item] = ()


@dataclass(frozen=True)
class RecordChanged:
    off_record: bool


@dataclass(frozen=True)
class Kept:
    """These items are now on disk, or else are kept nowhere. A reply may be named before its first words."""

    item_ids: Sequence[str]
    kept: bool


@dataclass(frozen=True)
class Forgotten:
    """Memories that this conversation has erased."""

    ids: Sequence[int]


@dataclass(frozen=True)
class NotSaved:
    message: str = "The database cannot be reached or written. What is said now is saved only if it soon recovers."


@dataclass(frozen=True)
class Traced:
    trace: Trace


Event = (
    SpeechStarted
    | SpeechStopped
    | PartialTranscript
    | Heard
    | ReplyStarted
    | Recalled
    | Said
    | Audio
    | DeepFailed
    | ReplyEnded
    | RecordChanged
    | Kept
    | Forgotten
    | NotSaved
    | Traced
)
Emit = Callable[[Event], None]
