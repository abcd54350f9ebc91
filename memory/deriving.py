"""Sleep's deep pass: which derived memories there should be, and writing those that are missing or out of date."""

import asyncio
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from memory import drafts, encoders, notes, queries, store
from memory.database import Database, Scope
from memory.records import DERIVED, History, Idle, Memory, NewMemory, Progress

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


class Deriving:
    def __init__(self, database: Database, idle: Idle, user: str, author: Author) -> None:
        self._database, self._idle, self._user, self._author = database, idle, user, author

    async def run(self, progress: Progress) -> Counter[str]:
        """Counts what it wrote, by kind."""
        groups, existing, done = await self._groups(progress), await self._existing(), Counter[str]()
        if unwanted := [m.id for label, m in existing.items() if label not in groups and label != "index:"]:
            await self._database.write(self._user, store.drop_derived, unwanted)
        for label in progress([*groups]):
            done[label.partition(":")[0]] += await self._derive(label, groups[label], existing.get(label))
        written = await self._existing()
        done["index"] += await self._index([written[x] for x in groups if x in written and x.startswith("note:")])
        return done

    async def _groups(self, progress: Progress) -> dict[str, _Group]:
        """By label, in the order to write them: the profile, the commonest subjects, the latest conversations."""
        groups, speakers = defaultdict[str, _Group](_Group), set[str]()

        def sort(scope: Scope, ids: list[int]) -> None:
            for _, memory in sorted(queries.by_id(scope, ids).items()):
                speakers.add(memory.speaker)
                for label, subject in notes.belongs_to(memory).items():
                    groups[label].add(memory, subject)

        for ids in progress([*queries.batches(await self._database.read(self._user, queries.all_ids), _SLICE)]):
            await self._idle()
            await self._database.read(self._user, sort, ids)
        on_speakers = {drafts.derived_label("note", speaker) for speaker in speakers}
        subjects = [label for label in groups if label.startswith("note:") and label not in on_speakers]
        subjects.sort(key=lambda label: -len(groups[label].ids))
        talks = [label for label in reversed(groups) if label.startswith("summary:") and len(groups[label].ids) > 1]
        recurring = [label for label in subjects[:_MOST_NOTES] if len(groups[label].ids) >= _RECURRING]
        return {label: groups[label] for label in ("profile:", *recurring, *talks) if label in groups}

    async def _existing(self) -> dict[str, Memory]:
        return {notes.label(memory): memory for memory in await self._database.read(self._user, notes.existing)}

    async def _derive(self, label: str, group: _Group, old: Memory | None) -> bool:
        author, kind, key = self._author, label.partition(":")[0], drafts.hashed(f"{label}{group.mark.hex()}")
        if old and old.key == key:
            if author.name != "deep" or old.metadata["written_by"] == "deep":
                return False
        elif await self._known(key):  # the user had it forgotten
            return False
        await self._idle()
        offered = await self._database.read(self._user, notes.statements, group.ids[-_MOST_SOURCES:], group.subject)
        count, first = notes.LINES[kind], []
        if author.model and len(offered) > count:
            first = await notes.chosen(author.model, offered, count, self._idle)
        if not (quoted := [*dict.fromkeys([*first, *offered])][:count]):
            return False
        text = notes.text(_TITLES[kind].format(group.subject), quoted)
        about = {"derived": kind, "subject": group.subject, "written_by": author.name}
        return await self._write(text, about, key, [each.memory for each in quoted])

    async def _index(self, every_note: list[Memory]) -> bool:
        listed = every_note[:_IN_INDEX]
        key = drafts.hashed("".join(["index", *(note.key for note in listed)]))
        if not listed or await self._known(key):
            return False
        text = f"There are notes on: {', '.join(note.metadata['subject'] for note in listed)}."
        return await self._write(text, {"derived": "index", "subject": "", "written_by": "rules"}, key, listed)

    async def _known(self, key: str) -> bool:
        return bool(await self._database.read(self._user, queries.known_keys, [key]))

    async def _write(self, text: str, about: dict[str, str], key: str, sources: Sequence[Memory]) -> bool:
        said_at, history = max(m.said_at for m in sources), History(drew_on=[m.key for m in sources])
        draft = drafts.draft(NewMemory(text, DERIVED, said_at=said_at, metadata=about, key=key, history=history))
        embedded = await asyncio.to_thread(encoders.embed, [text])

        def replace(scope: Scope) -> bool:
            now = queries.unchanged(scope, sources)
            if any(source.id not in now or now[source.id].superseded_by for source in sources):
                return False  # forgotten or changed while the model was writing
            store.drop_derived(scope, [old.id for old in notes.find(scope, about["derived"], [about["subject"]])])
            return bool(store.add_unknown(scope, [draft], embedded))

        return await self._database.write(self._user, replace)
