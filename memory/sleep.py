"""Consolidation, in small transactions, so that it can stop at any point and a second run finds nothing to do."""

import asyncio
import hashlib
import logging
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from sqlalchemy import func, or_, select

from memory import drafts, durability, forgetting, links, notes, queries, store
from memory.database import Database, Scope
from memory.records import DERIVED, History, Memory, NewMemory
from memory.schema import memories, users

log = logging.getLogger(__name__)

IDLE_AFTER = 600  # seconds
_SLICE = 100  # memories between two looks for a live turn
_RECURRING, _MOST_NOTES, _MOST_SOURCES, _IN_INDEX = 3, 200, 200, 30
_TITLES = {"summary": "Summary of a conversation:", "note": "Note on {}:", "profile": "Core profile:"}


@dataclass(frozen=True)
class Author:
    """Who chooses what a note says. `deep` also writes again what a lesser one wrote."""

    name: str = "rules"
    model: notes.Model | None = None


@dataclass
class _Group:
    """The facts that one derived memory would rest on. `mark` changes whenever they do."""

    ids: list[int] = field(default_factory=list)
    mark: bytes = b""
    subject: str = ""

    def add(self, memory: Memory, subject: str) -> None:
        self.ids.append(memory.id)
        self.mark = hashlib.sha256(self.mark + f"{memory.key}{memory.durability}{memory.text}".encode()).digest()
        self.subject = self.subject or subject


class Sleep:
    def __init__(self, database: Database, idle: Callable[[], Awaitable[None]]) -> None:
        self._database, self._idle = database, idle
        self._stirred, self._stirred_at = asyncio.Event(), time.monotonic()

    async def users(self) -> dict[str, int]:
        """Each with a number that rises when their memory changes."""
        return await self._database.read("*", lambda scope: dict(scope.connection.execute(select(users)).all()))

    async def run(self, user: str, author: Author | None) -> Counter[str] | None:
        """The light pass, and with an `author` the deep one. Counts what was done; None if another process is at it."""
        async with self._database.claim(f"sleep {user}") as ours:
            return await self._run(user, author) if ours else None

    async def _run(self, user: str, author: Author | None) -> Counter[str]:
        done = Counter({"expired": await self.expire(user)})
        done["links faded"] = await self._database.write(user, links.drop_faded)
        for digests in queries.batches(await self._database.read(user, _repeats), _SLICE // 10):
            await self._idle()
            done["merged"] += await self._database.write(user, _merge, digests)
        for ids in queries.batches(await self._database.read(user, _anchors), _SLICE):
            await self._idle()
            done["pinned"] += await self._database.write(user, _pin, ids)
        if author:
            await self._derive(user, author, done)
        return +done

    async def expire(self, user: str | None = None) -> int:
        due = [each for each in await self._database.read("*", forgetting.expired) if user in (None, each)]
        try:
            return sum([len(await self._database.write(each, forgetting.expire)) for each in due])
        finally:  # a write that is cancelled may still commit
            if due:
                await self._database.scrub()

    def stir(self) -> None:
        self._stirred_at = time.monotonic()
        self._stirred.set()

    @asynccontextmanager
    async def when_idle(self, author: Author, busy: Callable[[], bool]) -> AsyncIterator[None]:
        """Inside it, sleep whenever nothing has stirred for a while, and stop the moment that anything does."""
        watching = asyncio.create_task(self._watch(author, busy))
        try:
            yield
        finally:
            watching.cancel()
            await asyncio.wait([watching])

    async def _watch(self, author: Author, busy: Callable[[], bool]) -> None:
        slept: dict[str, int] = {}

        async def everyone() -> None:
            for user, revision in (await self.users()).items():
                if slept.get(user) != revision and await self.run(user, author) is not None:
                    slept[user] = (await self.users())[user]

        while True:
            await asyncio.sleep(IDLE_AFTER / 10)
            if busy() or time.monotonic() - self._stirred_at < IDLE_AFTER:
                continue
            self._stirred.clear()
            sleeping, woken = asyncio.create_task(everyone()), asyncio.create_task(self._stirred.wait())
            try:
                await asyncio.wait([sleeping, woken], return_when=asyncio.FIRST_COMPLETED)
            finally:
                sleeping.cancel()
                woken.cancel()
                await asyncio.wait([sleeping, woken])
            if not sleeping.cancelled() and (error := sleeping.exception()):
                log.warning("Sleep failed (%s) and will be tried again.", type(error).__name__)

    async def _derive(self, user: str, author: Author, done: Counter[str]) -> None:
        groups = await self._groups(user)
        existing = {notes.label(m): m for m in await self._database.read(user, notes.existing)}
        if unwanted := [m.id for label, m in existing.items() if label not in groups and label != "index:"]:
            await self._database.write(user, store.drop_derived, unwanted)
        for label, group in groups.items():
            kind, old = label.partition(":")[0], existing.get(label)
            key = drafts.hashed(f"{label}{group.mark.hex()}")
            if old and old.key == key and (author.name != "deep" or old.metadata["written_by"] == "deep"):
                continue
            await self._idle()
            known = await self._database.read(user, queries.known_keys, [key])
            if known and not (old and old.key == key):
                continue  # the user had it forgotten
            offered = await self._database.read(user, notes.statements, group.ids[-_MOST_SOURCES:], group.subject)
            count, first = notes.LINES[kind], []
            if author.model and len(offered) > count:
                first = await notes.chosen(author.model, offered, count, self._idle)
            if quoted := [*dict.fromkeys([*first, *offered])][:count]:
                text = notes.text(_TITLES[kind].format(group.subject), quoted)
                about = {"derived": kind, "subject": group.subject, "written_by": author.name}
                done[kind] += await self._write(user, text, about, key, [each.memory for each in quoted])
        written = {notes.label(m): m for m in await self._database.read(user, notes.existing)}
        if listed := [written[label] for label in groups if label in written and label.startswith("note:")][:_IN_INDEX]:
            text = f"There are notes on: {', '.join(note.metadata['subject'] for note in listed)}."
            key = drafts.hashed("".join(["index", *(note.key for note in listed)]))
            if not await self._database.read(user, queries.known_keys, [key]):
                about = {"derived": "index", "subject": "", "written_by": "rules"}
                done["index"] += await self._write(user, text, about, key, listed)

    async def _groups(self, user: str) -> dict[str, _Group]:
        """By label, in the order to write them: the profile, the commonest subjects, the latest conversations."""
        groups, speakers = defaultdict[str, _Group](_Group), set[str]()

        def sort(scope: Scope, ids: list[int]) -> None:
            for _, memory in sorted(queries.by_id(scope, ids).items()):
                speakers.add(drafts.derived_label("note", memory.speaker))
                for label, subject in notes.belongs_to(memory).items():
                    groups[label].add(memory, subject)

        for ids in queries.batches(await self._database.read(user, queries.all_ids), _SLICE):
            await self._idle()
            await self._database.read(user, sort, ids)
        subjects = [label for label in groups if label.startswith("note:") and label not in speakers]
        subjects.sort(key=lambda label: -len(groups[label].ids))
        talks = [label for label in reversed(groups) if label.startswith("summary:") and len(groups[label].ids) > 1]
        recurring = [label for label in subjects[:_MOST_NOTES] if len(groups[label].ids) >= _RECURRING]
        return {label: groups[label] for label in ("profile:", *recurring, *talks) if label in groups}

    async def _write(self, user: str, text: str, about: dict[str, str], key: str, sources: Sequence[Memory]) -> bool:
        said_at, history = max(m.said_at for m in sources), History(drew_on=[m.key for m in sources])
        draft = drafts.draft(NewMemory(text, DERIVED, said_at=said_at, metadata=about, key=key, history=history))
        vector = (await asyncio.to_thread(store.embed, [text]))[0]

        def replace(scope: Scope) -> bool:
            now = queries.by_id(scope, (source.id for source in sources))
            if not all(m.id in now and now[m.id].text == m.text and not now[m.id].superseded_by for m in sources):
                return False  # forgotten or changed while the model was writing
            store.drop_derived(scope, [old.id for old in notes.find(scope, about["derived"], [about["subject"]])])
            return bool(store.add_unknown(scope, [draft], vector[None]))

        return await self._database.write(user, replace)


def _repeats(scope: Scope) -> list[int]:
    digests = queries.own(scope, memories.c.digest).group_by(memories.c.digest).having(func.count() > 1)
    return list(scope.connection.scalars(digests))


def _merge(scope: Scope, digests: Iterable[int]) -> int:
    """The latest of a repeated fact stands for them all. The others stay, as its earlier versions."""
    merged = 0
    for digest in digests:
        same = queries.facts(scope).where(memories.c.digest == digest, memories.c.durability != "ephemeral")
        copies = sorted(queries.fetch(scope, same), key=lambda memory: (memory.said_at, memory.id))
        if len(copies) > 1 and forgetting.copies_say_the_same(kept := copies[-1]):
            for copy in copies[:-1]:
                store.reaffirm(scope, kept, store.revised(copy), [copy.id])
            merged += len(copies) - 1
    return merged


def _anchors(scope: Scope) -> list[int]:
    worded = (memories.c.terms.contains(terms) for terms in (" anchor ", "ever forget ", " alway rememb "))
    return [m.id for m in queries.fetch(scope, queries.facts(scope).where(or_(*worded))) if durability.is_anchor(m)]


def _pin(scope: Scope, ids: Iterable[int]) -> int:
    anchors = [memory for memory in queries.by_id(scope, ids).values() if durability.is_anchor(memory)]
    for memory in anchors:
        store.rewrite(scope, memory.id, store.revised(memory, **durability.anchored(memory)))
    return len(anchors)
