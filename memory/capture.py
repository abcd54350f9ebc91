"""Keeping an exchange after its turn. Until it is committed, recall finds it here."""

import asyncio
import itertools
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from memory import envelope, forgetting, gate, periods, queries, sentences, store, words
from memory.database import Scope
from memory.drafts import Draft
from memory.encoders import Floats
from memory.records import DERIVED, Exchange, InvalidInput, Memory, NewMemory, StoreError

log = logging.getLogger(__name__)

_BARE_ANSWER = 4  # words
_REMEMBERED = 1000  # provisional ids that can still be exchanged for real ones
# What a reply says when it only hands a fact back, or admits to having none.
_FRAMING = frozenset(
    words.terms("got noted remember told tell said know sure sorry yes right thanks keep mind mentioned good great yet")
)


def utterance(exchange: Exchange) -> NewMemory | None:
    """What the user said, to be kept unless the gate calls it filler. A bare answer is kept with its question."""
    if not (text := envelope.unwrap(exchange.said)):
        return None
    metadata: dict[str, str | bool] = {}
    if exchange.states not in (None, bool(sentences.stated(text))):
        metadata["states"] = bool(exchange.states)
    if _answers(text, exchange.asked):
        metadata["asked"] = question = sentences.split(exchange.asked)[-1][-300:]
        text = f"Asked “{question.rstrip('?')}”, I answered: {text}"
    return NewMemory(text, "user", exchange.conversation_id, time_of(exchange), metadata, exchange.durability)


def time_of(exchange: Exchange) -> datetime:
    return periods.local(exchange.said_at or datetime.now(UTC), exchange.timezone)


def _answers(text: str, asked: str) -> bool:
    said = words.words(text)
    if not asked.strip() or not 0 < len(said) <= _BARE_ANSWER or sentences.asks(text):
        return False
    if gate.by_rule(text) is False:
        return bool(gate.ANSWERS.intersection(said))
    return said[0] not in ("i", "my", "we", "our") or not words.terms(text)


def keep_said(scope: Scope, said: Draft, vector: Floats, replaces: list[int]) -> Memory:
    if memory := store.repeated(scope, said, anywhere=True):
        return store.reaffirm(scope, memory, said, replaces)
    return queries.one(scope, store.add(scope, said, vector, replaces))


def adds_to(scope: Scope, reply: str, used: Sequence[int]) -> bool:
    known = _FRAMING.union(*(words.terms(source.text) for source in queries.by_id(scope, used).values()))
    return gate.by_rule(reply) is not False and not known.issuperset(words.terms(reply))


def keep_reply(scope: Scope, reply: Draft, vector: Floats, used: Sequence[int], given: Sequence[int]) -> Memory | None:
    """It is tied to all that it may have come from, and is not kept if any of that has been forgotten."""
    if forgetting.any_forgotten(scope, ties := ties_of(scope, reply.new.text, used, given)):
        return None
    if same := store.repeated(scope, reply, anywhere=True):
        return same
    return queries.one(scope, store.add(scope, replace(reply, new=replace(reply.new, drew_on=ties)), vector))


def ties_of(scope: Scope, text: str, used: Sequence[int], given: Sequence[int]) -> list[int]:
    """The memories that these words are forgotten with. Sleep rewrites its notes, so their sources stand for them."""
    notes = [memory for memory in queries.by_id(scope, [*used, *given]).values() if memory.role == DERIVED]
    behind = [source.id for note in notes for source in queries.sources(scope, note.id)]
    return list(dict.fromkeys([*used, *forgetting.drawn_on(scope, text, [*given, *behind])]))


@dataclass(eq=False)
class Held:
    """A provisional id, which lasts through failed attempts. `memory` is provisional too, until it is committed."""

    user: str
    id: int
    memory: Memory | None


class Captures:
    """The captures in flight, under provisional ids. A user's are committed in the order they were said."""

    def __init__(self) -> None:
        self._ids = itertools.count(-1, -1)
        self._held: dict[int, Held] = {}
        self._running: dict[asyncio.Task[Memory | None], Held] = {}
        self._saved_as: OrderedDict[tuple[str, int], int] = OrderedDict()

    def hold(self, user: str, new: NewMemory | None) -> Held:
        """Recall finds it until it is committed or released."""
        provisional, memory = next(self._ids), None
        if new and new.said_at and gate.by_rule(new.text) is not False:
            memory = Memory(provisional, new.text, new.role, new.session_id, new.said_at, new.metadata, new.durability)
        held = self._held[provisional] = Held(user, provisional, memory)
        return held

    def release(self, held: Held) -> None:
        self._held.pop(held.id, None)

    def start(self, held: Held, saving: Callable[[], Awaitable[Memory | None]]) -> asyncio.Task[Memory | None]:
        task = asyncio.create_task(self._run(held, self.tasks(held.user), saving))
        self._running[task] = held
        task.add_done_callback(self._finished)
        return task

    def tasks(self, user: str | None = None) -> list[asyncio.Task[Memory | None]]:
        return [task for task, held in self._running.items() if user in (None, held.user)]

    def unsaved(self, user: str) -> list[Memory]:
        return [held.memory for held in self._held.values() if held.user == user and held.memory]

    def current(self, user: str, ids: Iterable[int]) -> list[int]:
        """The same memories, by their real ids if they have them yet."""
        return [self._saved_as.get((user, i), i) for i in ids]

    async def flush(self, user: str | None = None, patience: float | None = None) -> None:
        if tasks := self.tasks(user):
            await asyncio.wait(tasks, timeout=patience)

    async def settled(self, user: str, ids: Iterable[int]) -> list[int]:
        """The same memories by their real ids, waiting for the commit of any that need it."""
        ids = list(ids)
        if waiting := [task for task, held in self._running.items() if held.id in ids]:
            await asyncio.wait(waiting)
        return [real for real in self.current(user, ids) if real > 0]

    async def _run(
        self, held: Held, earlier: list[asyncio.Task[Memory | None]], saving: Callable[[], Awaitable[Memory | None]]
    ) -> Memory | None:
        if earlier:
            await asyncio.wait(earlier)
        held.memory = await saving()
        self.release(held)
        if held.memory:
            self._saved_as[held.user, held.id] = held.memory.id
            if len(self._saved_as) > _REMEMBERED:
                self._saved_as.popitem(last=False)
        return held.memory

    def _finished(self, task: asyncio.Task[Memory | None]) -> None:
        del self._running[task]
        if not task.cancelled() and (error := task.exception()):
            log.error(
                "Capturing an exchange failed: %s",
                error if isinstance(error, StoreError | InvalidInput) else type(error).__name__,
            )
