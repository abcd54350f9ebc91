"""Capture, forgetting and the store's guarantees."""

import asyncio
import json
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import create_mock_engine, update

from memory import indexes, versions
from memory.database import FILE_NAME
from memory.records import Exchange, InvalidInput, Line, NewMemory, StoreError
from memory.schema import memories, tables
from memory.service import MemoryService
from tests.memory.telling import on_disk, recalled, settle, stored, tell, tell_all


async def test_filler_is_dropped_unless_it_answers_or_must_be_kept(memory):
    assert await memory.capture("u", Exchange("c", "Yes.", "Good.")) is None
    assert await memory.capture("u", Exchange("c", "Thanks!", asked="Is your flight on Friday?")) is None
    await memory.capture("u", Exchange("c", "Yes.", asked="Sure. Is your flight on Friday?"))
    await memory.capture("u", Exchange("c", "Okay", durability="persistent"))
    assert await stored(memory) == ["Asked “Is your flight on Friday”, I answered: Yes.", "Okay"]
    assert "Friday" in (await recalled(memory, "When is my flight?", facts_only=True))[0]


async def test_closing_commits_every_capture_in_order(tmp_path):
    said = [f"I planted {count} rows of beans." for count in range(5)]
    async with MemoryService.open(tmp_path) as memory:
        for text in said:
            memory.capture("u", Exchange("c", text))
    async with MemoryService.open(tmp_path) as memory:
        assert await stored(memory) == said


async def test_a_repeat_adds_nothing_but_the_same_event_on_another_day_does(memory):
    first, again = await tell_all(memory, "I like tea.", "i like tea")
    pinned = await tell(memory, "I like tea.", durability="permanent")
    assert (again.id, pinned.id, pinned.durability) == (first.id, first.id, "permanent")
    assert (await tell(memory, "I swam today.", "2025-01-01")).id != (
        await tell(memory, "I swam today.", "2025-01-02")
    ).id


async def test_conversations_are_kept_by_line(memory):
    for line in (Line("a", "user", "Hello"), Line("b", "assistant", "Hi th"), Line("c", "user", "Oops")):
        await memory.conversations.save("u", "talk", line)
    await memory.conversations.save("u", "talk", Line("a", "user", "Hello you"))
    await memory.conversations.delete("u", "talk", "c")
    assert await memory.conversations.load("u", "talk") == [
        Line("a", "user", "Hello you"),
        Line("b", "assistant", "Hi th"),
    ]
    assert await memory.conversations.load("other", "talk") == []


async def test_forgetting_by_description_takes_every_version_and_nothing_else(memory):
    kept = ["The gym is closed on Monday.", "My phone number is 555 0142.", "My card is in the drawer."]
    await settle(memory, "My locker is number fourteen.", "My locker is number forty-one now.", *kept)
    for nothing in ("my car", "my blood type", "it"):
        assert await memory.matching("u", nothing) == []
    await memory.erase("u", await memory.erasure_of("u", "my locker number"))
    assert await stored(memory) == kept


async def test_only_a_confirmed_guess_goes_by_meaning(memory):
    locker, manager = await tell_all(memory, "My locker number is 41.", "My manager is Priya.")
    assert await memory.matching("u", "my locker number", guess=False) == [locker]
    assert await memory.matching("u", "who my boss is", guess=False) == []
    assert await memory.matching("u", "who my boss is") == [manager]


async def test_an_edit_keeps_the_old_wording_until_it_is_forgotten(memory):
    original = await tell(memory, "My cat is called Mizo.")
    await memory.warm("u")
    await memory.edit("u", original.id, text="My cat is called Miso.")
    assert await recalled(memory, "my cat", facts_only=True) == ["My cat is called Miso."]
    assert [one.text for one in await memory.earlier("u", original.id)] == [original.text]
    await memory.forget("u", [original.id])
    assert b"mizo" not in on_disk(memory)


async def test_forgetting_a_user_spares_the_others(memory):
    file = [NewMemory("I keep quokkas.", key="a")]
    await memory.store_many("u", file)
    await memory.conversations.save("u", "c", Line("a", "user", "Quokkas are nice."))
    await tell(memory, "I keep bees.", user="other")
    assert await memory.forget_all("u") == 1
    assert b"quokka" not in on_disk(memory)
    assert await stored(memory, "other") == ["I keep bees."]
    assert await memory.store_many("u", file) == 0
    await memory.forget_all("u", allow_reimport=True)
    assert await memory.store_many("u", file) == 1


async def test_everything_comes_back_whole(memory):
    await tell(memory, "I live in Leeds.", "2020-01-01T21:00-05:00", metadata={"tags": ["home"]}, source="diary")
    porto = await memory.capture("u", Exchange("c", "I live in Porto now.", "The river is lovely there."))
    await memory.draw("u")
    await memory.edit("u", porto.id, text="I live in Braga now.", durability="permanent")
    exported = [new async for _, new in memory.everything("u")]
    assert await memory.store_many("copy", exported) == 4
    assert [new async for _, new in memory.everything("copy")] == exported


async def test_the_next_recall_sees_another_processs_writes_and_deletes(memory):
    await tell(memory, "I like tea.")
    await memory.warm("u")
    async with MemoryService.open(memory.data) as other:
        bees = await tell(other, "I keep bees.")
        assert await recalled(memory, "bees") == [bees.text]
        await other.forget("u", [bees.id])
        assert await recalled(memory, "bees") == []


async def test_a_reindex_reaches_a_running_server(memory):
    await tell(memory, "I keep bees.")
    await memory.database.write("u", lambda scope: scope.connection.execute(update(memories).values(terms=" old ")))
    assert await recalled(memory, "bees", signals=["keyword"]) == []
    async with MemoryService.open(memory.data) as other:
        await other.reindex("u")
    assert await recalled(memory, "bees", signals=["keyword"]) == ["I keep bees."]


async def test_a_reindex_that_is_stopped_leaves_every_vector(memory):
    def stopping(batches):
        yield batches[0]
        raise InterruptedError

    await memory.store_many("u", [NewMemory(f"Parcel {n} arrived.") for n in range(70)])
    with pytest.raises(InterruptedError):
        await memory.reindex("u", stopping)
    assert len(await recalled(memory, "delivery", signals=["dense"], top_k=100, min_score=0)) == 70


async def test_an_import_keeps_its_order_and_what_came_before_a_bad_memory(memory):
    said = [f"Parcel {n} arrived." for n in range(200)]
    with pytest.raises(InvalidInput, match="text"):
        await memory.store_many("u", [*map(NewMemory, said), NewMemory(" ")])
    assert await stored(memory) == said[:128]


async def test_concurrent_writers_lose_nothing(memory):
    async with MemoryService.open(memory.data) as other:
        await asyncio.gather(*(tell((memory, other)[n % 2], f"Parcel {n} arrived.") for n in range(20)))
    assert len(await recalled(memory, "parcel", top_k=50, min_score=0, live=True)) == 20


async def test_an_idle_index_is_let_go_and_comes_back(memory, monkeypatch):
    await tell(memory, "I keep bees.")
    await memory.warm("u")
    monkeypatch.setattr(indexes, "IDLE_SECONDS", 0)
    await memory.warm("other")
    assert "u" not in memory._indexes
    assert await recalled(memory, "bees") == ["I keep bees."]


async def test_the_data_is_private(memory):
    await tell(memory, "I keep bees.")
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (memory.data, *memory.data.iterdir())} == {0}


@pytest.mark.parametrize("cause", ["newer Clarion", "not a database"])
async def test_a_store_that_cannot_be_understood_is_refused_untouched(tmp_path, cause):
    async with MemoryService.open(tmp_path):
        file = tmp_path / FILE_NAME
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    if cause == "not a database":
        file.write_bytes(b"damaged" * 1000)
    before = file.read_bytes()
    with pytest.raises(StoreError, match=cause):
        async with MemoryService.open(tmp_path):
            pass
    assert file.read_bytes() == before


def test_every_revision_is_known():
    revisions = ScriptDirectory(Path(versions.__file__).with_name("migrations")).walk_revisions()
    assert [script.revision for script in revisions] == [*reversed(versions.KNOWN)]


def test_the_schema_compiles_for_postgresql():
    statements = []
    engine = create_mock_engine("postgresql://", lambda sql, *_: statements.append(str(sql.compile(engine))))
    tables.create_all(engine)
    assert sum("CREATE TABLE" in statement for statement in statements) == len(tables.tables)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": " "}, "text"),
        ({"text": "x" * 100_001}, "100,000"),
        ({"role": "system"}, "role"),
        ({"metadata": {"timestamp": "soon"}}, "timestamp"),
        ({"metadata": json.loads('{"a":' * 40 + "1" + "}" * 40)}, "nest"),
        ({"metadata": {"n": float("nan")}}, "JSON"),
    ],
)
async def test_bad_input_names_its_cause(memory, fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        await memory.store("u", replace(NewMemory("Fine."), **fields))
