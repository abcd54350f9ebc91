"""The memory API's requests and replies."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from memory.records import (
    MAX_NAME,
    MAX_TEXT,
    SIGNALS,
    Belief,
    Durability,
    Erasure,
    Filters,
    Hit,
    Memory,
    Role,
    Signal,
    Step,
)

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Tokens = Annotated[int, Field(ge=1, le=4096)]


class ForUser(BaseModel):
    user_id: str | None = Field(None, max_length=MAX_NAME, description="Whose memory; `default` if left out.")


class Filtered(ForUser):
    conversation: str | None = Field(None, description="A `session_id`.")
    source: str | None = None
    tag: str | None = None
    emotion: str | None = None
    topic: str | None = None
    role: str | None = None
    durability: Durability | None = None
    since: date | None = Field(None, description="The first day, inclusive.")
    until: date | None = Field(None, description="The last day, inclusive.")
    search: str | None = Field(None, max_length=1000, description="Words that must all occur, whole or as a beginning.")
    timezone: str = Field("UTC", max_length=64, description="The IANA zone that days are counted in.")

    @property
    def filters(self) -> Filters:
        return Filters(**self.model_dump(include=set(Filters.__dataclass_fields__)))


class Listing(Filtered):
    limit: int = Field(20, ge=0, le=10_000)
    offset: int = Field(0, ge=0)


class Paging(ForUser):
    limit: int = Field(1000, ge=0, le=10_000)
    offset: int = Field(0, ge=0)


class Store(ForUser):
    text: Text
    role: Role = "user"
    session_id: str | None = None
    metadata: dict[str, Any] | None = Field(
        None, description="Free. `timestamp` is when it was said; `speaker`, `source`, `tags` are searchable."
    )
    durability: Durability = "standard"
    supersedes: int | Annotated[list[int], Field(max_length=100)] | None = Field(
        None, description="The memory or memories that this one replaces."
    )


class Retrieve(Filtered):
    query: Text
    top_k: int = Field(5, ge=1, le=1000)
    gen_top_k: int = Field(3, ge=0, le=1000, description="How many memories the summary draws on; 0 makes none.")
    max_tokens: Tokens | None = None
    debug: bool = True
    min_score: float | None = Field(None, ge=0, le=1, description="The default drops unrelated hits; 0 keeps all.")
    signals: list[Signal] = Field([*SIGNALS], min_length=1)
    dialogue: list[Text] = Field([], max_length=100, description="The latest utterances, to resolve a follow-up.")
    facts_only: bool = Field(False, description="Only what the user or their documents state, and is still true.")
    associate: bool = Field(False, description="Add `associations`: the memories that the hits lead to.")
    wander: int = Field(0, ge=0, le=5, description="Go on by so many more steps, with no regard to the query.")


class Classify(ForUser):
    text: Text
    max_tokens: int | None = Field(None, description="Accepted for older clients; the gate generates nothing.")


class Enrich(ForUser):
    text: Text
    max_tokens: Tokens | None = None
    max_summary_tokens: Tokens | None = None


class Edit(ForUser):
    text: Text | None = None
    pinned: bool | None = Field(None, description="Sets `durability` to `permanent`, or back to `standard`.")
    durability: Durability | None = None


class Forget(ForUser):
    query: Text | None = None
    ids: list[int] | None = Field(None, max_length=10_000)
    everything: bool = Field(False, description="All of the user's memories and conversations.")
    allow_reimport: bool = Field(False, description="With `everything`: let an import bring them back.")
    dry_run: bool = Field(False, description="List what would go, and erase nothing.")
    confirmation: str | None = Field(None, max_length=64, description="A dry run's: erase exactly that, or nothing.")
    earlier_versions: bool = Field(False, description="With `ids`: erase what they replaced, too.")
    lines: list[Text] | None = Field(
        None, min_length=1, max_length=1000, description="With the id of one document: erase only these lines."
    )
    timezone: str = Field("UTC", max_length=64)


class Shown(BaseModel):
    id: int
    text: str
    timestamp: str
    mse_loss: float
    metadata: dict[str, Any]
    role: str
    session_id: str | None
    source: str | None
    durability: str
    pinned: bool
    superseded_by: int | None

    @classmethod
    def of(cls, memory: Memory, **more: Any) -> Self:
        same = ("id", "text", "mse_loss", "role", "session_id", "source", "durability", "superseded_by")
        return cls(
            timestamp=memory.said_at.isoformat(),
            metadata={"role": memory.role, "session_id": memory.session_id, **memory.metadata},
            pinned=memory.durability == "permanent",
            **{name: getattr(memory, name) for name in same},
            **more,
        )


class Scored(Shown):
    score: float

    @classmethod
    def of_hit(cls, hit: Hit) -> Self:
        return cls.of(hit.memory, score=hit.score)


class Linked(Shown):
    score: float
    via: str = Field(description="What it shares with the memory before it.")
    path: list[Step] = Field(description="Each memory on the way here, and the reason for the step from it.")

    @classmethod
    def of_hit(cls, hit: Hit) -> Self:
        return cls.of(hit.memory, score=hit.score, via=hit.path[-1].via, path=hit.path)


class Detail(Shown):
    earlier_versions: list[Shown]
    related: list[Linked]
    lines: list[str] = Field(description="The parts of a document or a note that can be forgotten singly.")


class Page(BaseModel):
    total: int
    offset: int
    limit: int
    memories: list[Shown]


class ShownFact(BaseModel):
    id: int
    text: str
    timestamp: str = Field(description="When it was last said.")
    speaker: str | None = Field(description='Who "you" is, if its memory names a speaker.')
    memories: list[Shown] = Field(description="Those that told it, the latest first.")

    @classmethod
    def of(cls, belief: Belief) -> Self:
        told, speaker = [*map(Shown.of, belief.sources)], belief.sources[0].speaker or None
        return cls(
            id=belief.fact.id, text=belief.fact.text, timestamp=told[0].timestamp, speaker=speaker, memories=told
        )


class Facts(BaseModel):
    total: int
    offset: int
    limit: int
    facts: list[ShownFact]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    total_memories: int | None = None
    model: str
    timestamp: str


class Statistics(BaseModel):
    total_memories: int
    embedding_dimension: int
    storage_directory: str
    compression_rate: int
    model_name: str
    pending: int = Field(description="Background jobs that recall still waits for.")
    mood: dict[str, float] = Field(description="Each emotion's share of what the user said lately.")


class Stored(BaseModel):
    memory_id: int
    mse_loss: float
    shape: list[int]
    message: str


class Score(BaseModel):
    id: int
    score: float
    text_preview: str
    latent_score: float | None


class Debug(BaseModel):
    query: str
    search_time_ms: float
    generate_time_ms: float
    total_memories: int
    searched: int
    used_for_generation: int
    memory_scores: list[Score]


class Retrieved(BaseModel):
    summary: str
    memories: list[Scored]
    associations: list[Linked]
    formatted: str
    has_memories: bool
    debug: Debug | None


class Classified(BaseModel):
    classification: Literal["FILLER", "SEARCH"]
    raw_output: str
    time_ms: float


class Enriched(Classified):
    emotions: list[str] | None
    topic: str | None
    summary: str | None


class Forgotten(BaseModel):
    forgotten: int = Field(description="How many memories go, counting replies, copies and earlier versions.")
    ids: list[int] = Field(default=[], description="Each of them. A dry run leaves out those that only lose lines.")
    memories: list[Shown] = Field(default=[], description="In a dry run, what would go: what was named comes first.")
    trimmed: list[Shown] = Field(default=[], description="What stays of a document that loses lines. It gets a new id.")
    confirmation: str | None = Field(default=None, description="In a dry run, what stands for exactly this.")
    lingers: bool = Field(default=False, description="The store is busy, and its files are still being cleared.")

    @classmethod
    def planned(cls, erasure: Erasure) -> Self:
        return cls(
            forgotten=erasure.count,
            ids=[i for i in erasure.ids if i not in erasure.rest],  # a client may send these back to be erased whole
            memories=[*map(Shown.of, (*erasure.asked, *erasure.along))],
            trimmed=[Shown.of(replace(m, text=erasure.rest[m.id])) for m in erasure.asked if m.id in erasure.rest],
            confirmation=erasure.confirmation,
        )

    @classmethod
    def done(cls, gone: Erasure) -> Self:
        trimmed = [*map(Shown.of, gone.remainders)]
        return cls(forgotten=gone.count, ids=[*gone.ids], trimmed=trimmed, lingers=gone.lingers)
