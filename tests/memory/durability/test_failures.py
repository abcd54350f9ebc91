import asyncio
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import text, update

from memory import sqlite
from memory.database import Database
from memory.records import DamagedStore, Exchange, StoreError
from memory.schema import memories
from memory.service import MemoryService
from tests.memory.telling import recalled, stored, tell
from tests.runtime.access.house import Nodding


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if not file.name.endswith("-shm")}


async def crashed(store, folder, sql="SELECT 1"):
    """The files as a kill would leave them, with commits that are only in the log."""
    async with MemoryService.open(*store) as memory:
        await tell(memory, "I keep bees.")
        await memory.database.write("u", lambda scope: scope.connection.execute(text(sql)).close())
        shutil.copytree(store.data, folder)
    return folder / "memory.sqlite"


def test_kills_lose_nothing_that_was_acknowledged():
    script = Path(__file__).parents[3] / "benchmarks/kills.py"
    assert " 0 lost, 0 doubled" in subprocess.check_output([sys.executable, script, "--kills", "8"], text=True)


async def test_a_newer_store_is_refused_untouched_even_with_a_log_to_replay(file_store, tmp_path):
    file = await crashed(file_store, tmp_path / "crashed", "UPDATE alembic_version SET version_num = '9999'")
    before = contents(file.parent)
    with pytest.raises(StoreError, match="newer Clarion"):
        Database(file.parent)
    assert contents(file.parent) == before


async def test_not_even_force_restores_over_a_newer_store(store, file_store, tmp_path):
    for each in (store, file_store):
        async with MemoryService.open(*each) as memory:
            await tell(memory, "I keep bees.")
    await file_store.run("backup", tmp_path / "backups")
    async with MemoryService.open(*store) as memory:
        await memory.database.write(
            "u", lambda s: s.connection.execute(text("UPDATE alembic_version SET version_num='9'"))
        )
        assert "newer Clarion" in (await store.run("restore", tmp_path / "backups", "--force")).output


async def test_a_log_without_its_file_is_kept(file_store, tmp_path):
    file = await crashed(file_store, tmp_path / "crashed")
    file.write_bytes(b"")
    before = contents(file.parent)
    with pytest.raises(DamagedStore):
        Database(file.parent)
    assert contents(file.parent) == before


@pytest.mark.parametrize("checked", [True, False])
async def test_nothing_is_written_once_damage_is_found(file_store, monkeypatch, checked):
    async with MemoryService.open(*file_store) as memory:
        await tell(memory, "I keep bees.")
    whole = bytearray(file_store.file.read_bytes())
    page = whole.index(b"I keep bees.") // sqlite.PAGE_BYTES * sqlite.PAGE_BYTES
    whole[page : page + sqlite.PAGE_BYTES] = bytes(sqlite.PAGE_BYTES)
    file_store.file.write_bytes(whole)
    monkeypatch.setattr(sqlite, "CHECKED_BYTES", len(whole) * checked)
    with pytest.raises(DamagedStore, match="clarion restore"):
        async with MemoryService.open(*file_store) as memory:
            with pytest.raises(DamagedStore):
                await stored(memory)
            await memory.database.write("u", lambda _: None)
    assert file_store.file.read_bytes() == whole


@pytest.mark.parametrize("url", ["mysql://ann:hunter2@localhost/x", "ann:hunter2", "sqlite://"])
def test_a_bad_address_is_explained_without_its_password(tmp_path, url):
    with pytest.raises(StoreError, match="must look like") as caught:
        Database(tmp_path, url)
    assert "hunter2" not in str(caught.value)


async def test_servers_that_start_together_share_one_store(store):
    for database in await asyncio.gather(*(asyncio.to_thread(Database, *store) for _ in range(4))):
        await database.close()
    async with MemoryService.open(*store) as one, MemoryService.open(*store) as other:
        await other.warm("u")
        bees = await tell(one, "I keep bees.")
        assert await recalled(other, "bees") == [bees.text]
        await one.forget("u", [bees.id])
        assert await recalled(other, "bees") == []


async def test_a_claim_has_one_holder_and_ends_with_it(store):
    async def hold():
        async with one.database.claim("job"):
            held.set()
            await asyncio.Future()

    async with MemoryService.open(*store) as one, MemoryService.open(*store) as other:
        held, holder = asyncio.Event(), asyncio.create_task(hold())
        await held.wait()
        for memory, job, free in ((one, "job", False), (other, "job", False), (other, "another", True)):
            async with memory.database.claim(job) as ours:
                assert ours == free
        holder.cancel()
        await asyncio.wait([holder])
        async with other.database.claim("job") as ours:
            assert ours


async def test_work_that_a_crash_left_is_resumed_and_done_once(store, monkeypatch):
    begun, done = Counter(), set()

    async def tag(_backfill, _local, user, batch):
        begun.update(memory.id for memory in batch)
        await asyncio.sleep(0.02)
        tagged = update(memories).where(memories.c.id.in_([memory.id for memory in batch])).values(untagged=False)
        await one.database.write(user, lambda scope: scope.connection.execute(tagged))
        done.update(memory.id for memory in batch)

    monkeypatch.setattr("memory.backfill.Backfill._tag", tag)
    async with MemoryService.open(*store) as one:
        ids = [(await one.capture(f"u{n % 3}", Exchange("c", f"I planted {n} rows of beans."))).id for n in range(12)]
        async with (
            MemoryService.open(*store, local=Nodding()) as first,
            MemoryService.open(*store, local=Nodding()) as second,
            asyncio.timeout(60),
        ):
            while len(done) < len(ids):  # a job that is cut short by leaving is rightly begun again
                first._backfill.wake(), second._backfill.wake()
                await asyncio.sleep(0.05)
    assert begun == dict.fromkeys(ids, 1)
