"""The one object that the conversation, the HTTP API and the command line use. No call blocks the event loop."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from llm_adapters.beacon import Beacon
from llm_adapters.protocol import AdapterError
from llm_adapters.trained import TrainedModel
from memory import (
    association,
    capture,
    drafts,
    encoders,
    evidence,
    excerpts,
    forgetting,
    gate,
    links,
    matching,
    queries,
    recall,
    reranking,
)
from memory.backfill import Backfill, repeat
from memory.browsing import Browsing
from memory.capture import Held
from memory.conversations import Conversations
from memory.database import Database
from memory.drawing import Drawing
from memory.enrich import Enrichment, enrich
from memory.erasing import Eraser
from memory.evidence import Passage
from memory.indexes import Indexes
from memory.language import finder, jobs, reading
from memory.latents import Latents
from memory.question import understand
from memory.records import (
    SIGNALS,
    Erasure,
    Exchange,
    Hit,
    InvalidInput,
    Memory,
    NewMemory,
    Progress,
    Stats,
    StoreError,
    Verdict,
)
from memory.sleep import Sleep
from memory.writing import Writer

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel
    from llm_adapters.scheduler import Scheduler
    from memory.clara import Clara

_HOUSEKEEPING = 20  # seconds
_RECALLED = 0.5  # the least score of a hit that strengthens its links


class MemoryService(Browsing):
    def __init__(
        self,
        data: Path,
        database: Database,
        scheduler: "Scheduler | None",
        local: "LocalModel | None",
        clara: "Clara | None",
        min_score: float | None,
    ) -> None:
        super().__init__(database)
        self.data, self.local, self.clara = data, local, clara
        self.min_score = reranking.MIN_SCORE if min_score is None else min_score
        self.model_name = clara.name if clara else encoders.DENSE_MODEL
        idle = scheduler.idle if scheduler else Beacon(data).idle
        self._live = scheduler.live if scheduler else contextlib.nullcontext
        self._classifier: gate.Classifier = clara.is_filler if clara else gate.by_embedding
        self._indexes = Indexes(clara.identity if clara else None)
        self.model = TrainedModel(jobs.BASE, jobs.ADAPTER, scheduler)
        self._drawing = Drawing(database, self._indexes, self.model, idle)
        self._writer = Writer(database, self._indexes, self._drawing, idle)
        self._latents = Latents(database, clara) if clara else None
        self._backfill = Backfill(database, idle, local, self._latents)
        self._together = links.Together(database)
        self._eraser = Eraser(database, self._captures)
        self.sleep = Sleep(database, idle)
        self.conversations = Conversations(database, self._captures)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls,
        data: Path,
        database: str | None = None,
        *,
        scheduler: "Scheduler | None" = None,
        local: "LocalModel | None" = None,
        clara: "Clara | None" = None,
        min_score: float | None = None,
        create: bool = True,
    ) -> AsyncIterator[Self]:
        """Leaving finishes every capture and erasure. With a `scheduler`, as in a server, models load at once.

        Unless `create`, a folder or a database that holds no memory is refused.
        """
        opened = await asyncio.to_thread(Database, Path(data), database, create)
        service = cls(Path(data), opened, scheduler, local, clara, min_score)
        background = [  # apart, since compressing a whole history takes hours
            asyncio.create_task(service._backfill.run(_HOUSEKEEPING)),
            asyncio.create_task(repeat(service._keep_house, _HOUSEKEEPING, asyncio.Event())),
        ]
        if scheduler:
            drawing = service._drawing
            background.append(asyncio.create_task(repeat(drawing.run, _HOUSEKEEPING, drawing.woken)))
        try:
            await opened.scrub()  # a crash may have left it undone
            if scheduler:
                await asyncio.to_thread(_load_models)
            yield service
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait([*background, *service._captures.tasks(), *service._eraser.running])
            with contextlib.suppress(StoreError):
                await service._together.save()
            await opened.close()

    async def store(self, user: str, new: NewMemory) -> Memory:
        """On disk and recallable on return. An exact repeat gives back the memory that is there."""
        self.sleep.stir()
        memory = await self._writer.store(user, new)
        return await self._latents.with_latents(user, memory) if self._latents else memory

    async def store_many(self, user: str, batch: Sequence[NewMemory]) -> int:
        """Store those whose keys are new, giving way to live turns. Cancelling keeps what was committed."""
        self.sleep.stir()
        added = await self._writer.store_many(user, batch)
        self._backfill.wake()
        return added

    def capture(self, user: str, exchange: Exchange) -> asyncio.Task[Memory | None]:
        """Keep the whole exchange in the background. The task gives what the user said, or None if it was filler."""
        exchange = replace(exchange, said_at=capture.time_of(exchange))
        held = self.hold(user, exchange)

        async def both() -> Memory | None:
            if said := await self._keep_said(user, exchange):
                self.release(held)
                await self._keep_reply(user, exchange, said.id)
            return said

        task = self._captures.start(held, both)
        task.add_done_callback(lambda _: self.release(held))
        return task

    def capture_said(self, held: Held, exchange: Exchange) -> asyncio.Task[Memory | None]:
        """Keep the user's half, before the reply is known. After a failure it may be called again."""
        return self._captures.start(held, lambda: self._keep_said(held.user, exchange))

    def capture_reply(self, held: Held, exchange: Exchange, said: int) -> asyncio.Task[Memory | None]:
        """Keep the other half, if the memory `said` was made."""
        return self._captures.start(held, lambda: self._keep_reply(held.user, exchange, said))

    async def classify(self, text: str) -> Verdict:
        return await gate.classify(drafts.storable(text), self._classifier)

    async def enrich(self, text: str, max_summary_tokens: int = 48) -> Enrichment:
        if not self.local:
            raise AdapterError("Enrichment needs the local model, and none is loaded.")
        text, classifier = drafts.storable(text), self._classifier
        with self._live():  # or background work would start between each two of its steps
            return await enrich(
                self.local, text, classifier=classifier, max_summary_tokens=max_summary_tokens, background=False
            )

    async def recall(self, user: str, query: str, **options: Any) -> list[Hit]:
        """The hits alone, of a `search` with these options."""
        return (await self.search(user, query, **options))[0]

    async def search(
        self,
        user: str,
        query: str,
        *,
        dialogue: Sequence[str] = (),
        timezone: str = "UTC",
        min_score: float | None = None,
        signals: Sequence[str] = SIGNALS,
        live: bool = False,
        **options: Any,
    ) -> tuple[list[Hit], list[Hit]]:
        """The hits, best first, and their associations. `dialogue` resolves a follow-up; see `recall.Search` too.

        Unless a `live` turn is waiting, the facts of what has just been stored are drawn first.
        """
        self.sleep.stir()
        if not signals or not set(signals) <= set(SIGNALS):
            raise InvalidInput(f"signals must be one or more of {', '.join(SIGNALS)}.")
        if set(signals) == {"latent"} and not self.clara:
            raise InvalidInput("The latent signal needs CLaRa: start the server with --clara.")
        query = await reading.standalone(self.model, drafts.storable(query), [*map(drafts.storable, dialogue)])
        question = understand(query, timezone)
        latent = await self._latents.of_query(question.text) if self._latents and "latent" in signals else None
        await self._catch_up(user)
        if not live:
            await self._drawing.catch_up(user)
        least = self.min_score if min_score is None else min_score
        search = recall.Search(question, least, latent, self._captures.unsaved(user), signals, **options)
        hits, associations = await self.database.read(user, recall.run, self._indexes, search)
        if not search.facts_only:  # a turn recalls on speculation too; what its reply drew on counts once captured
            self._together.note(user, [hit.memory.id for hit in hits if hit.score >= _RECALLED])
        return hits, associations

    async def answer(
        self, user: str, query: str, hits: Sequence[Hit], max_tokens: int = 48
    ) -> AsyncGenerator[str, None]:
        """CLaRa's answer from the latents of these hits. Nothing, without CLaRa or without hits."""
        if self._latents and hits:
            pieces = self._latents.answer(user, query, [hit.memory for hit in hits], max_tokens)
            async with contextlib.aclosing(pieces):
                async for piece in pieces:
                    yield piece

    async def evidence(self, user: str, question: str, timezone: str = "UTC") -> list[Passage]:
        """The few passages of the user's words to answer from, oldest first. It waits for no background work."""
        self.sleep.stir()
        await self._catch_up(user)
        asked = understand(drafts.storable(question), timezone)
        return await self.database.read(user, evidence.gather, self._indexes, asked, self._captures.unsaved(user))

    async def draw(self, user: str, *, backlog: bool = True) -> int:
        """Draw the facts of what was just stored and of the `backlog`, as a server does. Counts the backlog's."""
        if not backlog:
            await self._drawing.run_fresh(user)
            return 0
        return await self._drawing.run(user)

    async def warm(self, user: str) -> None:
        self.sleep.stir()
        await self.database.read(user, self._indexes.warm)

    async def related(self, user: str, memory: Memory, top_k: int = 6) -> list[Hit]:
        await self._together.save()
        return await self.database.read(user, association.related, self._indexes, memory, top_k)

    async def edit(
        self, user: str, memory_id: int, *, text: str | None = None, durability: str | None = None
    ) -> Memory:
        await self._writer.edit(user, memory_id, text, durability)
        self._backfill.wake()
        memory = await self.get(user, memory_id)
        return await self._latents.with_latents(user, memory) if self._latents else memory

    async def matching(self, user: str, query: str, timezone: str = "UTC", *, guess: bool = True) -> list[Memory]:
        """What this description means, best first. A `guess` goes by meaning too, so have the user confirm it."""
        await self._captures.flush(user)
        question = understand(drafts.storable(query), timezone)
        near = await self.evidence(user, query, timezone) if guess else []
        return await matching.described(self.database, self.model, user, question, near)

    async def erasure(
        self,
        user: str,
        ids: Iterable[int],
        *,
        lines: Sequence[str] = (),
        earlier_versions: bool = True,
        undo: bool = False,
    ) -> Erasure:
        """What forgetting these, or only these `lines` of one, would take. To `undo` revives what they replaced."""
        await self._captures.flush(user)
        named = await self.get_many(user, ids)
        if lines and not (len(named) < 2 and all(map(excerpts.is_passage, named))):
            raise InvalidInput("lines goes with the id of one document, or of one note of several lines.")
        named = [replace(memory, text="\n".join(lines)) if lines else memory for memory in named]
        return await self.database.read(user, forgetting.plan, named, earlier_versions, undo)

    async def erasure_of(self, user: str, description: str, timezone: str = "UTC", *, guess: bool = True) -> Erasure:
        named = await self.matching(user, description, timezone, guess=guess)
        return await self.database.read(user, forgetting.plan, named)

    async def erasure_of_all(self, user: str) -> Erasure:
        await self._captures.flush(user)
        return Erasure(tuple(await self.database.read(user, queries.all_ids)), everything=True)

    def erase(self, user: str, erasure: Erasure, *, allow_reimport: bool = False) -> asyncio.Future[Erasure]:
        """Starts at once, and gives what went. Cancelling only stops the wait. After an error, nothing has gone."""
        return self._eraser.start(user, erasure, allow_reimport)

    async def forget(self, user: str, ids: Iterable[int]) -> list[int]:
        """Erase these and what drew on them, unconfirmed, so earlier versions stay. Returns those that existed."""
        gone = await self.erase(user, await self.erasure(user, ids, earlier_versions=False))
        return [memory.id for memory in gone.asked]

    async def forget_all(self, user: str, *, allow_reimport: bool = False) -> int:
        return (await self.erase(user, Erasure(everything=True), allow_reimport=allow_reimport)).count

    async def reindex(self, user: str, progress: Progress = iter) -> None:
        """Make the user's terms, labels and vectors again from their texts."""
        await self._backfill.reindex(user, progress)

    async def stats(self, user: str) -> Stats:
        pending = (
            len(self._captures.tasks(user)) + await self._backfill.pending(user) + await self._drawing.pending(user)
        )
        dimension = self.clara.shape[-1] if self.clara else encoders.DIMENSION
        return Stats(await self.count(user), pending, dimension, self.clara.compression_rate if self.clara else 1)

    async def shape(self, user: str, memory: Memory) -> list[int]:
        """Of the memory's latents, or of its vector if it has none."""
        latents = await self._latents.stored(user, [memory]) if self._latents else {}
        return list(latents[memory.id].shape) if latents else [encoders.DIMENSION]

    async def _keep_said(self, user: str, exchange: Exchange) -> Memory | None:
        new = capture.utterance(exchange)
        wanted = exchange.durability != "standard" or exchange.supersedes or (new and "asked" in new.metadata)
        if not new or not (wanted or (await self.classify(new.text)).search):
            return None
        memory = await self._writer.keep(user, new, await self._captures.settled(user, exchange.supersedes))
        self._backfill.wake()
        return memory

    async def _keep_reply(self, user: str, exchange: Exchange, said: int) -> Memory | None:
        own, used, given = [await self._captures.settled(user, ids) for ids in ([said], exchange.used, exchange.given)]
        if not own:
            return None
        memory = await self._writer.keep_reply(user, replace(exchange, used=[*own, *used], given=given))
        self._together.note(user, used)
        self._backfill.wake()
        return memory

    async def _keep_house(self) -> None:
        self._indexes.evict()
        await self.database.scrub()
        await self._together.save()
        await self.sleep.expire()


def _load_models() -> None:
    gate.filler_chance("")
    finder.embed([""])
    encoders.load(reranking.MODEL).logits([("", "")])
