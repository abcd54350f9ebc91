"""What goes into the memory and what comes out."""

import hashlib
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, get_args

Role = Literal["user", "assistant", "exchange", "note", "document"]
Durability = Literal["permanent", "persistent", "standard", "ephemeral"]  # the longest first
Signal = Literal["keyword", "dense", "latent"]
Relation = Literal["replaces", "ends", "repeats", "may replace"]
OUTDATING = ("replaces", "ends")
ROLES, DURABILITIES, SIGNALS = get_args(Role), get_args(Durability), get_args(Signal)
DERIVED = "derived"  # the role of what sleep writes
MAX_TEXT = 100_000
MAX_METADATA = 64_000
MAX_NAME = 256

Idle = Callable[[], Awaitable[None]]  # returns once no turn is live
Progress = Callable[[list[Any]], Iterable[Any]]  # wraps the steps of a long job, as `tqdm` does


class InvalidInput(ValueError):
    """The caller's mistake. The message names it and holds none of the user's words."""


class UnknownMemory(LookupError):
    """This user has no memory with that id."""


class StoreError(Exception):
    """The database cannot be opened, read or written.

    Once it is open, the message may go to a client. `in_full` adds where it is, for the operator alone.
    """

    def __init__(self, message: str = "", in_full: str = "") -> None:
        super().__init__(message)
        self.in_full = in_full or message


class DamagedStore(StoreError):
    """The store's file is not as SQLite left it."""


@dataclass(frozen=True)
class History:
    """A memory's ties to others, by key, so that they survive an export. Each is made once both ends are stored."""

    replaces: Sequence[str] = ()
    replaced_by: str | None = None
    drew_on: Sequence[str] = ()
    recalled_with: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class NewMemory:
    """`said_at` defaults to `metadata["timestamp"]`, then to now; its UTC offset is kept.

    `speaker`, `tags`, `emotions` and `topic` in `metadata` are searchable. `key` is an import's stable identity.
    `drew_on` names the memories that it derives from and is forgotten with. With `history`, no ties are inferred.
    """

    text: str
    role: str = "user"
    session_id: str | None = None
    said_at: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    durability: str = "standard"
    supersedes: int | Sequence[int] | None = None
    source: str | None = None
    key: str | None = None
    drew_on: Sequence[int] = ()
    history: History | None = None


@dataclass(frozen=True)
class Memory:
    """`id` is negative for the moment between a capture and its commit; the service accepts either id."""

    id: int
    text: str
    role: str
    session_id: str | None
    said_at: datetime
    metadata: Mapping[str, Any] = field(default_factory=dict)
    durability: str = "standard"
    superseded_by: int | None = None
    source: str | None = None
    key: str = ""
    mse_loss: float = 0.0
    facts: Sequence[str] = field(default=(), compare=False)  # its current ones, filled in only for an export

    @property
    def speaker(self) -> str:
        return str(self.metadata.get("speaker") or "")


@dataclass(frozen=True)
class Fact:
    """One standalone sentence, drawn from a memory. `relation` is what the fact `later_id` does to it."""

    id: int
    memory_id: int
    text: str
    relation: Relation | None = None
    later_id: int | None = None

    @property
    def outdated(self) -> bool:
        return self.relation in OUTDATING

    @property
    def stands(self) -> bool:
        """Of a fact that was told twice, the later telling stands for both."""
        return not (self.outdated or (self.relation == "repeats" and self.later_id))

    def may_give_way_to(self, other: "Fact") -> bool:
        return self.relation == "may replace" and self.later_id == other.id and not other.outdated


@dataclass(frozen=True)
class Belief:
    """A current fact, and the memories that told it, the latest first."""

    fact: Fact
    sources: Sequence[Memory]


@dataclass(frozen=True)
class Erasure:
    """Exactly what forgetting would take or, once it is carried out, what it took. It is false if that is nothing."""

    ids: tuple[int, ...] = ()  # of all that goes
    asked: tuple[Memory, ...] = ()  # what was named; of a passage that only loses lines, the text is those lines
    along: tuple[Memory, ...] = ()  # earlier versions, copies, replies, and what sleep derived
    rest: Mapping[int, str] = field(default_factory=dict)  # the text that stays of each such passage
    undo: bool = False  # it was misheard, so what it replaced is current again
    everything: bool = False  # all of the user's memories and conversations, which only `ids` lists
    remainders: tuple[Memory, ...] = ()  # afterwards: `rest`, stored under new ids
    lingers: bool = False  # afterwards: the store was too busy for its files to be cleared yet

    def __bool__(self) -> bool:
        return self.everything or bool(self.ids)

    @property
    def count(self) -> int:
        return len(self.ids)

    @property
    def confirmation(self) -> str:
        """Stands for exactly this, so that consent cannot reach a memory that the user was not shown."""
        listed = sorted((memory.id, memory.key, memory.text) for memory in (*self.asked, *self.along))
        return hashlib.sha256(repr((sorted(self.ids), listed)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Quoted:
    """Memories written out for a model, and which they are."""

    text: str = ""
    ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Step:
    """From the memory `id` to the next one, by what they share."""

    id: int
    via: str


@dataclass(frozen=True)
class Hit:
    """`score` is relevance from 0 to 1; `latent_score` is CLaRa's raw cosine.

    One that was reached from another has a `path`, and may have the `question` put in its own terms.
    """

    memory: Memory
    score: float
    latent_score: float | None = None
    path: tuple[Step, ...] = ()
    question: str = ""


@dataclass(frozen=True)
class Filters:
    """All that are set must hold. Dates are inclusive, and `search` wants every one of its words."""

    conversation: str | None = None
    source: str | None = None
    tag: str | None = None
    emotion: str | None = None
    topic: str | None = None
    role: str | None = None
    durability: str | None = None
    since: date | None = None
    until: date | None = None
    search: str | None = None


UNFILTERED = Filters()


@dataclass(frozen=True)
class Exchange:
    """One turn. `asked` is the assistant's previous question, and `used` the memories that the reply drew on.

    It was also `given` others, which it may have drawn on.
    """

    conversation_id: str | None
    said: str
    reply: str = ""
    asked: str = ""
    said_at: datetime | None = None
    timezone: str = "UTC"
    used: Sequence[int] = ()
    durability: str = "standard"  # any other means that the user asked for it to be kept
    supersedes: Sequence[int] = ()
    given: Sequence[int] = ()
    states: bool | None = None  # whether it tells something, if the turn was read


@dataclass(frozen=True)
class Line:
    """It tells the memories `used`. It is forgotten with those, its `sources`, and any `given` that it drew on."""

    id: str
    role: Literal["user", "assistant"]
    text: str
    used: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()
    given: tuple[int, ...] = ()


@dataclass(frozen=True)
class Stats:
    """`pending` counts the memories that are still to be captured, embedded or drawn into facts."""

    total: int
    pending: int
    dimension: int
    compression_rate: int


@dataclass(frozen=True)
class Verdict:
    """Whether to search, the tier that decided, and the seconds that each tier took."""

    search: bool
    tier: str
    timings: dict[str, float]
