from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import create_engine

from memory import drafts, store
from memory.database import Scope
from memory.importers import chunks, limits
from memory.importers.passages import Passage, unseen
from memory.records import NewMemory
from memory.schema import tables
from tests.memory.importers.samples import SESSION, event, gpt, jsonl, pdf, read, texts, write, zipped

MEMORY = """---
kind: memory
---
# MEMORY.md - Long-Term Memory
<!-- Keep this short -->
Lives in Leeds.
[ANCHOR] Allergic to penicillin.

## Pets
- Max
  - born in 2019
* **[anchor]** Never feed Max grapes

<clara-memories>
- a recalled line
</clara-memories>

## 2023-05-24
1. Saw Oslo
"""


@pytest.mark.parametrize("content", [MEMORY, "\ufeff" + MEMORY.replace("\n", "\r\n")])
def test_markdown_memory(tmp_path, content):
    memories, _ = read(write(tmp_path / "MEMORY.md", content))
    assert [(memory.text, memory.durability == "permanent") for memory in memories] == [
        ("Lives in Leeds.", False),
        ("Allergic to penicillin.", True),
        ("Pets: Max", False),
        ("Pets > Max: born in 2019", False),
        ("Pets: Never feed Max grapes", True),
        ("Saw Oslo", False),
    ]
    assert memories[-1].said_at.date() == date(2023, 5, 24)


def test_a_daily_note_is_dated_by_its_name(tmp_path):
    (memory,), _ = read(write(tmp_path / "memory/2023-05-24-trip.md", "# 2023-05-24\n- I saw Oslo last week"))
    assert (memory.text, memory.said_at.date()) == ("I saw Oslo last week", date(2023, 5, 24))


def test_a_saved_session_keeps_its_speakers_apart(tmp_path):
    content = "# Session: 2026-03-02\n- **Source**: chat\n\nuser: I keep bees\nassistant: I prefer to check the logs"
    memories, _ = read(write(tmp_path / "memory/2026-03-02-bees.md", content))
    assert [(m.role, m.text) for m in memories] == [
        ("user", "I keep bees"),
        ("assistant", "I prefer to check the logs"),
    ]


def test_a_pdf_keeps_its_pages_and_date(tmp_path):
    memories, progress = read(pdf(tmp_path / "kiln.pdf", "Fire to cone six.", "", "Cool overnight."))
    assert [(m.text, m.metadata["page"]) for m in memories] == [("Fire to cone six.", 1), ("Cool overnight.", 3)]
    assert {(m.source, m.said_at.date()) for m in memories} == {(str(tmp_path / "kiln.pdf"), date(2023, 5, 24))}
    assert progress.skipped == {"page without text": 1}


def test_code_keeps_its_indentation(tmp_path):
    assert texts(write(tmp_path / "kiln.py", "def fire():\n    return 6\n")) == ["def fire():\n    return 6"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from([0, 0, 1, 10, 60, 300]), st.booleans()), max_size=25))
def test_a_file_imported_as_it_grows_gives_every_word_once(steps):
    text, stored = "", []
    with create_engine("sqlite://").connect() as connection:
        tables.create_all(connection)
        scope = Scope(connection, "u")
        for line, (length, look) in enumerate([*steps, (0, True)]):
            text += " ".join(f"w{line}.{word}" for word in range(length)) + "\n"
            pieces = list(chunks.pack(text)) if look else []
            assert all(len(chunk) <= chunks.LONGEST for chunk in pieces)
            for memory in unseen(scope, [Passage(NewMemory(chunk, "document", source="log.txt")) for chunk in pieces]):
                store.add(scope, drafts.draft(memory), np.zeros(1))
                stored += memory.text.split()
    assert stored == text.split()


def test_a_zipped_export_in_several_parts(tmp_path):
    files = {
        "export/conversations-000.json": [gpt("one")],
        "export/conversations-001.json": [gpt("two", id="c2")],
        "export/chat.html": "one two",
        "export/user.json": {"email": "ann@example.com"},
        "export/file-1.png": b"\x89PNG",
        "export/a.jsonl.deleted.2026.jsonl": jsonl(SESSION, event("deleted")),
        "__MACOSX/export/._conversations-000.json": b"\0\5",
    }
    memories, progress = read(zipped(tmp_path / "export.zip", files))
    assert [memory.text for memory in memories] == ["one", "two"]
    assert memories[0].source == str(tmp_path / "export.zip/export/conversations-000.json")
    assert (progress.skipped, progress.problems) == ({"other file": 4}, [])
    assert progress.fraction == pytest.approx(1)


def test_the_unzipped_limit_counts_only_what_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", limits.MIB)
    assert texts(zipped(tmp_path / "a.zip", {"a.png": b"\0" * 2 * limits.MIB, "a.txt": "Hello"})) == ["Hello"]
    memories, progress = read(zipped(tmp_path / "b.zip", {"a.txt": "Hello", "b.json": b" " * 2 * limits.MIB}))
    assert memories == []
    assert "unzips to more than the 1 MiB limit" in progress.problems[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", b"PK\3\4 cut short", "unfinished download"),
        ("a.pdf", b"%PDF-1.4 cut short", "damaged"),
        ("a.txt", "Café".encode("cp1252"), "save it as UTF-8"),
        ("a.txt", "Cafe".encode("utf-16-le"), "save it as UTF-8"),
        ("a.json", b'{"name": "a package"}', "not a ChatGPT, Claude or Clarion export"),
        ("a.json", b'[{"mapping": {"a": 1}}]', "record 1: a field holds the wrong type"),
        ("a.json", b"", "the file is empty"),
        ("a.docx", b"PK", "not a type of file that is imported"),
        ("openclaw-agent.sqlite", b"Not a database at all", "not readable as an OpenClaw database"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    memories, progress = read(write(tmp_path / name, content))
    (problem,) = progress.problems
    assert not memories and problem.startswith(f"{tmp_path / name}: ") and cause in problem


def test_pdfs_that_cannot_be_read(tmp_path):
    assert "password" in read(pdf(tmp_path / "locked.pdf", "Secret", password="x"))[1].problems[0]
    assert "OCR" in read(pdf(tmp_path / "scan.pdf", ""))[1].problems[0]
