"""Keeping an exchange after its turn. Until it is committed, recall finds it here."""

import asyncio
import itertools
import logging
from collections import OrderedDict
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from memory import durability, envelope, forgetting, gate, periods, queries, sentences, store, words
from memory.database import Scope
from memory.drafts import Draft
from memory.encoders import Floats
from memory.records import Exchange, InvalidInput, Memory, NewMemory, StoreError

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
    said_at = periods.local(exchange.said_at or datetime.now(UTC), exchange.timezone)
    metadata = {}
    if _answers(text, exchange.asked):
        metadata["asked"] = question = sentences.split(exchange.asked)[-1][-300:]
        text = f"Asked “{question.rstrip('?')}”, I answered: {text}"
    lasting = durability.asked_for(text) if exchange.always else "standard"
    return NewMemory(text, "user", exchange.conversation_id, said_at, metadata, lasting)


def _answers(text: str, asked: str) -> bool:
    said = words.words(text)
    if not asked.strip() or not 0 < len(said) <= _BARE_ANSWER or sentences.asks(text):
        return False
    if gate.by_rule(text) is False:
        return bool(gate.ANSWERS.intersection(said))
    return said[0] not in ("i", "my", "we", "our") or not words.terms(text)


@dataclass(frozen=True)
class Kept:
    """An exchange, ready to write."""

    said: Draft
    reply: Draft | None
    vectors: Floats
    used: list[int]
    replaces: list[int]


def keep(scope: Scope, kept: Kept) -> Memory:
    if memory := store.repeated(scope, kept.said, anywhere=True):
        memory = store.reaffirm(scope, memory, kept.said, kept.replaces)
    else:
        memory = queries.one(scope, store.add(scope, kept.said, kept.vectors[0], kept.replaces))
    if kept.reply and not forgetting.any_forgotten(scope, kept.used):
        sources = [memory, *queries.by_id(scope, kept.used).values()]
        known = _FRAMING.union(*(words.terms(source.text) for source in sources))
        if set(kept.reply.row["terms"].split()) - known and not store.repeated(scope, kept.reply, anywhere=True):
            derived = replace(kept.reply.new, drew_on=[source.id for source in sources])
            store.add(scope, replace(kept.reply, new=derived), kept.vectors[1])
    return memory


@dataclass(frozen=True)
class _Capture:
    user: str
    memory: Memory | None
    task: asyncio.Task[Memory | None]


class Captures:
    """The captures in flight, under provisional ids. A user's are committed in the order they were said."""

    def __init__(self) -> None:
        self._ids = itertools.count(-1, -1)
        self._running: dict[int, _Capture] = {}
        self._saved_as: OrderedDict[tuple[str, int], int] = OrderedDict()

    def start(
        self, user: str, new: NewMemory | None, saving: Coroutine[Any, Any, Memory | None]
    ) -> asyncio.Task[Memory | None]:
        provisional, memory = next(self._ids), None
        if new and new.said_at and gate.by_rule(new.text) is not False:
            memory = Memory(provisional, new.text, new.role, new.session_id, new.said_at, new.metadata, new.durability)
        task = asyncio.create_task(self._run(user, provisional, self.tasks(user), saving))
        self._running[provisional] = _Capture(user, memory, task)
        task.add_done_callback(lambda _: self._finished(provisional))
        return task

    def tasks(self, user: str | None = None) -> list[asyncio.Task[Memory | None]]:
        return [capture.task for capture in self._running.values() if user in (None, capture.user)]

    def unsaved(self, user: str) -> list[Memory]:
        return [c.memory for c in self._running.values() if c.user == user and c.memory and not c.task.done()]

    def outcome(self, task: asyncio.Task[Memory | None]) -> Memory | None:
        return task.result() if task.done() else next(c.memory for c in self._running.values() if c.task is task)

    def current(self, user: str, ids: Iterable[int]) -> list[int]:
        """The same memories, by their real ids if they have them yet."""
        return [self._saved_as.get((user, i), i) for i in ids]

    async def flush(self, user: str | None = None, patience: float | None = None) -> None:
        if tasks := self.tasks(user):
            await asyncio.wait(tasks, timeout=patience)

    async def settled(self, user: str, ids: Iterable[int]) -> list[int]:
        """The same memories by their real ids, waiting for the commit of any that need it."""
        ids = list(ids)
        if waiting := [self._running[i].task for i in ids if i in self._running]:
            await asyncio.wait(waiting)
        return [real for real in self.current(user, ids) if real > 0]

    async def _run(
        self, user: str, provisional: int, earlier: list[Any], saving: Coroutine[Any, Any, Memory | None]
    ) -> Memory | None:
        try:
            if earlier:
                await asyncio.wait(earlier)
            memory = await saving
        finally:
            saving.close()
        if memory:
            self._saved_as[user, provisional] = memory.id
            if len(self._saved_as) > _REMEMBERED:
                self._saved_as.popitem(last=False)
        return memory

    def _finished(self, provisional: int) -> None:
        task = self._running.pop(provisional).task
        if not task.cancelled() and (error := task.exception()):
            log.error(
                "Capturing an exchange failed: %s",
                error if isinstance(error, StoreError | InvalidInput) else type(error).__name__,
            )
