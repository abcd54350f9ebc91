"""Shorthand for putting things into a memory and looking at what comes out."""

from datetime import datetime

from memory import store
from memory.records import NewMemory
from memory.schema import tables


async def tell(memory, text, when=None, user="u", **fields):
    return await memory.store(user, NewMemory(text, said_at=when and datetime.fromisoformat(when), **fields))


async def tell_all(memory, *texts, **fields):
    return [await tell(memory, text, **fields) for text in texts]


async def settle(memory, *texts, user="u", **fields):
    """Tell them, and draw their facts as a server would."""
    told = await tell_all(memory, *texts, user=user, **fields)
    await memory.draw(user)
    return told


async def believed(memory, *values, user="u"):
    """Those of the values that a current fact has, once all are drawn. How a model words a fact is its own affair."""
    await memory.draw(user)
    current = " ".join(belief.fact.text for belief in (await memory.facts(user))[1])
    return [value for value in values if value in current]


async def run_out(memory, told):
    """Make it an ephemeral memory whose time is up."""
    await memory.database.write("u", store.change, [told.id], durability="ephemeral", metadata={"expires": "2020"})


async def expire(memory, told):
    await run_out(memory, told)
    await memory.sleep.expire()


async def recalled(memory, query, user="u", **options):
    return [hit.memory.text for hit in await memory.recall(user, query, **options)]


async def stored(memory, user="u"):
    return [one.text async for one, _ in memory.everything(user)]


def on_disk(memory):
    if memory.database.engine.name == "postgresql":  # its rows, since its files are its own
        with memory.database.connect() as connection:
            return repr([connection.execute(table.select()).all() for table in tables.sorted_tables]).encode().lower()
    return b"".join(file.read_bytes() for file in memory.data.iterdir()).lower()
