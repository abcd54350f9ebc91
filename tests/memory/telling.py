"""Shorthand for putting things into a memory and looking at what comes out."""

from datetime import datetime

from memory.records import NewMemory


async def tell(memory, text, when=None, user="u", **fields):
    return await memory.store(user, NewMemory(text, said_at=when and datetime.fromisoformat(when), **fields))


async def tell_all(memory, *texts, **fields):
    return [await tell(memory, text, **fields) for text in texts]


async def recalled(memory, query, user="u", **options):
    return [hit.memory.text for hit in await memory.recall(user, query, **options)]


async def stored(memory, user="u"):
    return [one.text async for one, _ in memory.everything(user)]


def on_disk(memory):
    return b"".join(file.read_bytes() for file in memory.data.iterdir()).lower()
