"""Clearing SQLite's files of what was forgotten."""

import asyncio
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from memory import database, forgetting, scrubbing, sqlite
from memory.records import Line
from memory.service import MemoryService
from tests.memory.telling import on_disk, stored, tell


@pytest.fixture
async def memory(file_store):
    async with MemoryService.open(*file_store) as service:
        await tell(service, "The safe opens with wombat.")
        yield service


async def test_the_next_start_clears_what_a_crash_left(memory, tmp_path):
    await memory.database.write("u", forgetting.erase, await memory.erasure_of("u", "the safe"), {})
    crashed = shutil.copytree(memory.data, tmp_path / "crashed")
    assert b"wombat" in (crashed / "memory.sqlite-wal").read_bytes()
    async with MemoryService.open(crashed) as again:
        assert b"wombat" not in on_disk(again)


async def test_a_long_read_holds_up_the_clearing_but_no_write(memory, file_store, monkeypatch):
    with closing(sqlite3.connect(file_store.file)) as reader, monkeypatch.context() as impatient:
        impatient.setattr(database, "SCRUB_PATIENCE_S", 0)
        reader.execute("BEGIN").execute("SELECT * FROM memories").fetchall()
        assert (await memory.erase("u", await memory.erasure_of("u", "the safe"))).lingers
        await tell(memory, "I keep bees.", user="other")
    assert await memory.database.scrub()
    assert b"wombat" not in on_disk(memory)


async def test_a_rebuild_stops_for_another_processs_write_and_finishes_afterwards(memory, file_store, monkeypatch):
    rebuilding, looks, is_wanted = threading.Event(), [], sqlite._is_wanted

    def endless(folder):
        """As on a huge store: once it has the lock, the first rebuild ends only by giving way."""
        looks.append(folder)
        if len(looks) == 2:
            rebuilding.set()
            while not is_wanted(folder):
                rebuilding.wait(0.001)
            return True
        return is_wanted(folder)

    for number in range(50):
        await memory.conversations.save("u", "c", Line(str(number), "user", "Hello."))
    async with MemoryService.open(*file_store) as other:
        monkeypatch.setattr(sqlite, "_is_wanted", endless)
        monkeypatch.setattr(sqlite, "_LOOK_EVERY", 100)
        erasing = memory.erase("u", await memory.erasure_of("u", "the safe"))
        assert await asyncio.to_thread(rebuilding.wait, 60)
        await tell(other, "I keep bees.", user="other")
        await erasing
    assert await memory.database.scrub()
    assert len(looks) > 2
    assert await stored(memory, "other") == ["I keep bees."]
    assert b"wombat" not in on_disk(memory)


async def test_a_store_that_is_never_quiet_is_cleared_in_the_end(memory, monkeypatch):
    monkeypatch.setattr(scrubbing, "GIVE_WAY_S", 0.1)
    with memory.database.backend.ahead_of_rebuild():
        await memory.erase("u", await memory.erasure_of("u", "the safe"))
        assert await memory.database.scrub()
    assert b"wombat" not in on_disk(memory)
