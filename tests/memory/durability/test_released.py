"""What released versions wrote opens whole. `released-0002` is a store, its backup and an export of one user."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, insert, select

from memory import export, versions
from memory.database import Database
from memory.schema import TRAITS, tables
from memory.service import MemoryService
from tests.memory.telling import believed, on_disk, recalled, stored

RELEASED = Path(__file__).with_name("released-0002")
TALK = "conv_0f1474370a2a8773acae"


@pytest.fixture
def sample(tmp_path):
    """A copy of the released file, to change before `install`."""
    return shutil.copyfile(RELEASED / "memory.sqlite", tmp_path / "sample.sqlite")


def execute(file, *statements):
    with closing(sqlite3.connect(file)) as connection, connection:
        for statement in statements:
            connection.execute(statement)


def reflected(file):
    old, engine = MetaData(), create_engine(f"sqlite:///{file}")
    old.reflect(engine)
    with engine.connect() as connection:
        found = {table: connection.execute(select(table)).mappings().all() for table in old.sorted_tables}
    engine.dispose()
    return found


def install(file, store):
    """The store as the released version would have left it, in either database."""
    store.data.mkdir()
    if not store.url:
        shutil.copyfile(file, store.file)
        return
    engine = create_engine(store.url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        for table, rows in reflected(file).items():
            for column in table.columns:
                column.type = column.type.as_generic()
            table.create(connection)
            if rows:
                connection.execute(insert(table).values([*map(dict, rows)]))
    engine.dispose()


def assert_whole(store, sample):
    """Every row is as it was, but for the lines' new ties, the counters that a write raises and the unused slots."""
    with Database(*store) as database, database.connect() as connection:
        for old, rows in reflected(sample).items():
            if old.name not in ("alembic_version", "users"):
                kept = [row for row in rows if row.get("kind") != "slot"]
                names = [column.name for column in old.columns if column.name != "used"]
                now = connection.execute(select(*(tables.tables[old.name].c[name] for name in names)))
                assert sorted(repr(tuple(row)) for row in now) == sorted(repr(tuple(r[n] for n in names)) for r in kept)


async def test_the_store_opens_whole_with_the_tables_of_a_new_one(store, sample):
    install(sample, store)
    assert_whole(store, sample)
    with Database(*store) as database, database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts={"compare_type": False}), tables) == []
    async with MemoryService.open(*store) as memory:
        assert await recalled(memory, "Where do I live?", "ana", facts_only=True) == ["I live in Porto now."]


async def test_the_store_gains_facts_and_loses_nothing_by_it(store, sample):
    install(sample, store)
    async with MemoryService.open(*store) as memory:
        with memory.database.connect() as connection:
            assert versions.read(connection) == versions.CURRENT >= "0004"
        before = [new async for _, new in memory.everything("ana")]
        assert (await memory.facts("ana"), (await memory.stats("ana")).pending) == ((0, []), 6)
        current, outdated = ["Porto", "Biscuit", "penicillin", "orange"], ["Leeds", " red"]
        assert await believed(memory, *current, *outdated, user="ana") == current
        assert (await memory.stats("ana")).pending == 0
        assert [new async for _, new in memory.everything("ana")] == before


async def test_the_first_format_opens_whole(file_store, sample):
    first = shutil.copyfile(sample, sample.with_name("first.sqlite"))
    dropped = (f"ALTER TABLE memories DROP COLUMN {name}" for name in TRAITS)
    execute(first, *dropped, "UPDATE alembic_version SET version_num = '0001'")
    install(first, file_store)
    assert_whole(file_store, sample)


async def test_the_backup_is_restored_whole(store, sample):
    assert "Memories restored: 10" in (await store.run("restore", RELEASED / "backups")).output
    assert_whole(store, sample)


async def test_the_export_is_imported_whole(store):
    assert (await store.run("ingest", RELEASED / "ana.jsonl", "--user", "ana")).exit_code == 0
    async with MemoryService.open(*store) as memory:
        again = "".join([piece async for piece in export.json_lines(memory.everything("ana"))])
    original = (RELEASED / "ana.jsonl").read_text()
    assert [*map(json.loads, again.splitlines())] == [
        json.loads(line) | {"facts": []} for line in original.splitlines()
    ]


async def test_old_lines_and_replies_that_cite_nothing_are_still_forgotten(store, sample):
    def reply(number, text, source):
        columns = [column.name for column in tables.tables["memories"].columns]
        values = {"id": number, "key": number, "digest": number, "text": f"'{text}'", "source": source}
        copied = ", ".join(str(values.get(name, name)) for name in columns)
        return f"INSERT INTO memories ({', '.join(columns)}) SELECT {copied} FROM memories WHERE id = 5"

    def line(number, role, text):
        return f"INSERT INTO lines VALUES ({number}, 'ana', '{TALK}', '{number}', '{role}', '{text}', '[]')"

    execute(
        sample,
        reply(20, "Biscuit will love the beach.", "NULL"),
        reply(21, "A Biscuit tin keeps them dry.", "'chats.json'"),
        "INSERT INTO origins VALUES (20, 3), (21, 3)",
        line(20, "user", "He is called Biscuit."),
        line(21, "user", "Forget about Biscuit."),
        line(22, "user", "Any plans?"),
        line(23, "assistant", "Biscuit will love the beach."),
    )
    install(sample, store)
    async with MemoryService.open(*store) as memory:
        assert (await memory.erase("ana", await memory.erasure("ana", [2]))).ids == (2, 20)
        assert [text for text in await stored(memory, "ana") if "Biscuit" in text] == ["A Biscuit tin keeps them dry."]
        left = [line.text for line in await memory.conversations.load("ana", TALK)]
        assert (len(left), left[-2:]) == (8, ["What is my dog called?", "Any plans?"])
        await memory.forget("ana", [21])
        assert b"biscuit" not in on_disk(memory)
