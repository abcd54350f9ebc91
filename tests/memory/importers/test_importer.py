from contextlib import aclosing
from datetime import UTC, date

import pytest

from memory import export
from memory.importers.importer import Importer
from memory.records import NewMemory
from memory.service import MemoryService
from tests.memory.importers.samples import SESSION, claude, event, gpt, gpt_message, jsonl, write, zipped
from tests.memory.telling import on_disk


@pytest.fixture
async def memory(tmp_path):
    async with MemoryService.open(tmp_path / "data") as service:
        yield service


async def ingest(memory, *paths, user="ann", importer=None):
    steps = [step async for step in (importer or Importer(memory, user, UTC, avoid=[memory.data])).paths(paths)]
    return steps[-1]


async def stored(memory, user="ann"):
    return [found async for found, _ in memory.everything(user)]


async def texts(memory, user="ann"):
    return [found.text for found in await stored(memory, user)]


async def exported(memory, user="ann", form="jsonl"):
    return "".join([piece async for piece in export.FORMATS[form](memory.everything(user))])


async def test_a_folder_goes_on_past_a_bad_file_and_leaves_what_is_not_the_users(memory, tmp_path):
    write(tmp_path / "a.pdf", "not a PDF")
    write(tmp_path / "b.txt", "Fire to cone six.")
    for name in (".git/c.txt", ".secrets.txt", "node_modules/d.js", "data/e.txt"):
        write(tmp_path / name, "Not wanted")
    write(tmp_path / "s.jsonl.deleted.2026-03-02", jsonl(SESSION, event("Not wanted")))
    progress = await ingest(memory, tmp_path, tmp_path / "missing")
    assert await texts(memory) == ["Fire to cone six."]
    assert [problem.split(": ")[0] for problem in progress.problems] == [f"{tmp_path}/missing", f"{tmp_path}/a.pdf"]


async def test_a_later_export_adds_only_what_is_new_and_only_for_its_user(memory, tmp_path):
    await ingest(memory, write(tmp_path / "conversations.json", [gpt("I keep bees")]))
    later = zipped(tmp_path / "later.zip", {"conversations.json": [gpt("I keep bees", "I have a dog")]})
    progress = await ingest(memory, later)
    assert (progress.added, progress.known) == (1, 1)
    assert (await ingest(memory, later, user="bob")).added == 2
    assert await texts(memory) == ["I keep bees", "I have a dog"]


async def test_a_stopped_import_resumes(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("memory.importers.importer._BATCH", 8)
    said = [f"Shelf {number}" for number in range(20)]
    path = write(tmp_path / "conversations.json", [gpt(*said)])
    async with aclosing(Importer(memory, "ann", UTC).paths([path])) as steps:
        assert 0 < (await anext(steps)).added < 20
    await ingest(memory, path)
    assert await texts(memory) == said


async def test_only_growing_files_are_read_again(memory, tmp_path):
    importer, folder = Importer(memory, "ann", UTC), tmp_path / "files"
    write(folder / "still.txt", "Still")
    write(folder / "log.txt", "One\n")
    write(folder / "s.jsonl", jsonl(SESSION, event("Hello")))
    await ingest(memory, folder, importer=importer)
    write(folder / "log.txt", "One\nTwo\n")
    write(folder / "s.jsonl", jsonl(SESSION, event("Hello"), event("Again", id="b")))
    progress = await ingest(memory, folder, importer=importer)
    assert (progress.added, progress.known) == (2, 1)
    assert await texts(memory) == ["One", "Hello", "Still", "Two", "Again"]


async def test_forgotten_stays_gone_after_reindex_import_and_restart(tmp_path):
    data, reply = tmp_path / "data", gpt_message("Quokka, noted.", role="assistant")
    chat = write(tmp_path / "in/conversations.json", [gpt("My locker word is quokka.", reply, "I keep bees")])
    notes = write(tmp_path / "in/MEMORY.md", "The safe opens with wombat.\n")
    async with MemoryService.open(data) as memory:
        await ingest(memory, chat, notes)
        await memory.draw("ann")
        await memory.forget("ann", [m.id for m in await stored(memory) if "locker" in m.text or "safe" in m.text])
        await memory.reindex("ann")
        write(notes, "The safe opens with wombat.\nThe shed is green.\n")
        await ingest(memory, chat.parent.rename(tmp_path / "moved"))
    async with MemoryService.open(data) as memory:
        assert await texts(memory) == ["I keep bees", "The shed is green."]
        assert await memory.recall("ann", "What is my locker word?") == []
    everything = b"".join(file.read_bytes() for file in data.rglob("*") if file.is_file()).lower()
    assert b"quokka" not in everything and b"wombat" not in everything


async def test_a_message_takes_its_own_reply_and_none_that_only_shares_a_name(memory, tmp_path):
    def chat(number, said, reply):
        return claude(said, id=f"c{number}") | {
            "chat_messages": [
                {"uuid": "a", "sender": "human", "text": said},
                {"uuid": "b", "sender": "assistant", "text": reply},
            ]
        }

    chats = [chat(n, f"How do I sort list {n}?", f"In Python, sort list {n} in place.") for n in range(40)]
    await ingest(memory, write(tmp_path / "conversations.json", [chat(40, "I use Python at work", "Nice."), *chats]))
    erasure = await memory.erasure_of("ann", "I use Python at work")
    assert [one.text for one in (*erasure.asked, *erasure.along)] == ["I use Python at work", "Nice."]
    assert (await memory.erase("ann", erasure)).ids == erasure.ids
    assert await memory.count("ann") == 80


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("house.txt", "{0}\n{1}\n{2}\n{3}\n"),
        ("house.md", "# {0}\n\n{1}\n{2}\n{3}\n"),
        ("MEMORY.md", "## {0}\n\n- {1}\n- {2}\n- {3}\n"),
        ("MEMORY.md", "## {0}\n\n{1}\n{2}\n{3}\n"),
        ("MEMORY.md", "## {0}\n\n{2}\n{1}\n{3}\n"),
    ],
)
async def test_a_forgotten_line_stays_out_of_an_edited_file_and_nothing_is_doubled(memory, tmp_path, name, layout):
    async def imported(heading, bins):
        lines = heading, f"Bins go out on {bins}.", "The safe opens with wombat.", "The shed is green."
        await ingest(memory, write(tmp_path / name, layout.format(*lines)))
        return "\n".join(await texts(memory))

    await imported("House", "Monday")
    await memory.erase("ann", await memory.erasure_of("ann", "the safe"))
    for heading, bins in (("House", "Monday"), ("Home", "Monday"), ("Home", "Friday"), ("Home", "Friday")):
        held = await imported(heading, bins)
        assert [held.count(word) for word in ("wombat", "shed", "Monday", bins)] == [0, 1, 1, 1]
    assert b"wombat" not in on_disk(memory)
    await memory.forget_all("ann")
    assert "shed" not in await imported("Cottage", "Monday")
    await memory.forget_all("ann", allow_reimport=True)
    assert "wombat" in await imported("Cottage", "Monday")


async def test_the_same_line_under_a_new_heading_is_new_while_the_old_one_stands(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("memory.importers.importer._BATCH", 1)
    ana = "## Ana\n\n- Likes green tea\n"
    await ingest(memory, write(tmp_path / "MEMORY.md", ana))
    await ingest(memory, write(tmp_path / "MEMORY.md", f"## Ben\n\n- Likes green tea\n\n{ana}"))
    assert await texts(memory) == ["Ana: Likes green tea", "Ben: Likes green tea"]


async def test_the_later_fact_wins_whatever_the_order_in_the_file(memory, tmp_path):
    newest_first = [claude("I work at Birch now.", "2026-09-02T09:00:00Z", id="c2"), claude("I work at Alder.")]
    await ingest(memory, write(tmp_path / "conversations.json", newest_first))
    await memory.draw("ann")
    birch, alder = await stored(memory)
    assert (birch.superseded_by, alder.superseded_by) == (None, birch.id)


async def test_imports_keep_their_day(memory, tmp_path):
    chats = [claude("I saw Oslo last week", "2023-05-24"), claude("I fired a bowl", "2026-06-01T21:00-05:00", id="c2")]
    await ingest(memory, write(tmp_path / "conversations.json", chats))
    assert [found.said_at.date() for found in await stored(memory)] == [date(2023, 5, 24), date(2026, 6, 1)]
    assert (await memory.recall("ann", "What did I tell you in May 2023?"))[0].memory.text == "I saw Oslo last week"


async def test_wrapping_and_assistants_make_no_facts(memory, tmp_path):
    wrapped = 'Conversation info (untrusted metadata):\n```json\n{"sender": "7"}\n```\n\nI keep bees'
    recalled = [event("<clara-memories>I keep bees</clara-memories>", id=str(number)) for number in range(20)]
    events = [SESSION, event(wrapped), *recalled, event("I prefer to check the logs", role="assistant", id="z")]
    await ingest(memory, write(tmp_path / "s.jsonl", jsonl(*events)))
    assert await texts(memory) == ["I keep bees", "I prefer to check the logs"]
    facts = await memory.recall("ann", "What do I keep, and what do I prefer?", facts_only=True, min_score=0)
    assert [hit.memory.text for hit in facts] == ["I keep bees"]


async def test_a_document_never_replaces_what_the_user_said(memory, tmp_path):
    chat = write(tmp_path / "conversations.json", [claude("I work at Alder.", "2020-01-01")])
    await ingest(memory, chat, write(tmp_path / "novel.txt", "I work at Birch now."))
    await memory.draw("ann")
    assert [found.superseded_by for found in await stored(memory)] == [None, None]


async def test_json_lines_import_back_whole(memory, tmp_path):
    metadata = {"tags": ["work"], "speaker": "Zoë", "timestamp": "2026-06-01T21:00:00-05:00"}
    alder = await memory.store("ann", NewMemory("I work at Alder.\u2028蜜蜂", session_id="c1", metadata=metadata))
    birch = await memory.store("ann", NewMemory("I work at Burch.", supersedes=alder.id, durability="permanent"))
    await memory.store("ann", NewMemory("Congratulations!", "assistant", drew_on=[birch.id], source="phone"))
    await memory.edit("ann", birch.id, text="I work at Birch.")
    original = await exported(memory)
    file = write(tmp_path / "ann.jsonl", original)
    assert (await ingest(memory, file, user="copy")).added == 4
    assert await exported(memory, "copy") == original
    assert [bool(found.superseded_by) for found in await stored(memory, "copy")] == [True, False, False, True]
    assert (await ingest(memory, file)).added == 0


async def test_a_bad_line_of_an_export_costs_only_itself(memory, tmp_path):
    lines = [{"text": "a", "role": "robot"}, {"text": ["b"]}, {"text": "c", "clarion": 2}, {"text": "I keep bees"}]
    progress = await ingest(memory, write(tmp_path / "a.jsonl", jsonl(*({"clarion": 1} | line for line in lines))))
    assert await texts(memory) == ["I keep bees"]
    for problem, cause in zip(progress.problems, ["1: role must be", "2: text:", "newer Clarion"], strict=True):
        assert cause in problem


async def test_markdown_is_by_day_and_keeps_text_as_text(memory):
    await memory.store("ann", NewMemory("<b>Late</b>\n# no heading", metadata={"timestamp": "2026-06-01T21:00-05:00"}))
    await memory.store("ann", NewMemory("Early", metadata={"timestamp": "2023-05-24T08:00Z"}, durability="permanent"))
    assert await exported(memory, form="markdown") == (
        "# Memories\n\n## 2023-05-24\n\n- 08:00 **user:** Early *(permanent)*\n"
        "\n## 2026-06-01\n\n- 21:00 **user:** \\<b\\>Late\\</b\\>\n  \\# no heading\n"
    )
