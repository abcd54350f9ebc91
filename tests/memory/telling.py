"""Shorthand for putting things into a memory and looking at what comes out."""

from datetime import datetime

from memory.records import NewMemory
from memory.schema import tables


async def tell(memory, text, when=None, user="u", **fields):
    return await memory.store(user, NewMemory(text, said_at=when and datetime.fromisoformat(when), **fields))


async def tell_all(memory, *texts, **fields):
    return [await tell(memory, text, **fields) for text in texts]


async def recalled(memory, query, user="u", **options):
    return [hit.memory.text for hit in await memory.recall(user, query, **options)]


async def stored(memory, user="u"):
    return [one.text async for one, _ in memory.everything(user)]


def on_disk(memory):
    if memory.database.engine.name == "postgresql":  # its rows, since its files are its own
        with memory.database.connect() as connection:
            return repr([connection.execute(table.select()).all() for table in tables.sorted_tables]).encode().lower()
    return b"".join(file.read_bytes() for file in memory.data.iterdir()).lower()
