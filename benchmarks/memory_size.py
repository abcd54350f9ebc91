"""How one user's memory grows from 1,000 to 100,000: `python -m benchmarks.memory_size` (about five minutes).

The messages are generated, no two alike and about 20 words each. Requests go over a real socket to the memory's routes.
The imported memories have no facts, which would take hours to draw.
"""

import asyncio
import random
import socket
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import click
import httpx2
import psutil
import uvicorn
from fastapi import FastAPI

from memory import drawing, encoders, facts, queries, store
from memory.encoders import DENSE_MODEL
from memory.language import finder
from memory.records import NewMemory
from memory.service import MemoryService
from runtime.api.memory import router

STATEMENTS = (
    "I spent most of yesterday on the {} and the {}, and {name} thinks that the {} needs more {}.",
    "{name} told me about a {} near the {}.",
    "My {} is in the {}.",
    "We talked about {} for {number} minutes. It reminded me of the {} that {name} had last year, before the {}.",
    "Have you heard about the {}? I read that {} can change how a {} works.",
    "The {} meeting is on Friday, so I need to finish the {} and ask {name} about the {}.",
    "Honestly the {} was better than I expected, although the {} cost {number} and the {} was late.",
    "I work at {name} now.",
)
QUESTIONS = (
    "What did {name} say about the {}?",
    "Where is my {}?",
    "When is the {} meeting?",
    "How much did the {} cost last month?",
    "Did I ever mention a {} or a {}?",
)
REQUESTS = 100


@cache
def vocabulary():
    known = encoders.load(DENSE_MODEL).tokenizer.get_vocab()
    return [word for word in sorted(known, key=known.get) if word.isascii() and word.isalpha() and len(word) > 3]


def sentence(chance, forms):
    words = vocabulary()
    common_first = [words[int(len(words) * chance.random() ** 3)] for _ in range(4)]
    return chance.choice(forms).format(*common_first, name=chance.choice(words).title(), number=chance.randrange(99))


def message(number):
    chance = random.Random(number)
    text = " ".join(sentence(chance, STATEMENTS) for _ in range(chance.choice((1, 1, 2))))
    said_at = datetime.now(UTC) - timedelta(minutes=10 * (100_000 - number))
    metadata = {"topic": chance.choice(("work", "home", "travel"))}
    return NewMemory(text, session_id=f"talk-{number // 20}", said_at=said_at, metadata=metadata, key=str(number))


async def skip_facts(memory, user, findable=False):
    """Mark the user's waiting memories as drawn, with no facts, so that a server has no hours of work waiting.

    Unless they must be `findable`, a few of the finder's vectors stand in for all, and cost the same to search.
    """

    def attach(scope, batch, vectors):
        held = facts.of(scope, [each.id for each in batch])  # a store may have some, under an earlier finder
        for each, vector in zip(batch, cycle(vectors)):
            store.attach(scope, each.id, finder.identity(), vector[None].repeat(1 + len(held[each.id]), axis=0))
        store.change(scope, [each.id for each in batch])

    vectors = []
    for ids in queries.batches(await memory.database.read(user, queries.all_ids), 256):
        if batch := await memory.database.read(user, drawing._waiting, ids):
            if findable or not len(vectors):
                vectors = finder.embed([each.text for each in batch])
            await memory.database.write(user, attach, batch, vectors)


async def grow(data, size):
    async with MemoryService.open(data) as memory:
        batch = [message(number) for number in range(await memory.count("default"), size)]
        began = time.perf_counter()
        rate = await memory.store_many("default", batch) / (time.perf_counter() - began)
        await skip_facts(memory, "default")
        return rate


async def median_ms(calls):
    seconds = []
    for call in calls:
        began = time.perf_counter()
        await call
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


async def serve_and_time(data):
    app, chance, process = FastAPI(), random.Random("requests"), psutil.Process()
    app.include_router(router)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with MemoryService.open(data) as memory, httpx2.AsyncClient(base_url=url, timeout=120) as client:
        app.state.memory, serving = memory, asyncio.create_task(server.serve([listener]))

        async def call(method, path, **request):
            return (await client.request(method, path, **request)).raise_for_status().json()

        def several(forms):
            return [sentence(chance, forms) for _ in range(REQUESTS)]

        await memory.store("other", NewMemory("This loads the models."))
        await memory.recall("other", "And this.")
        before = process.memory_info().rss
        figures = {"load index ms": await median_ms([memory.warm("default")])}
        bodies = [{"query": query, "gen_top_k": 0} for query in several(QUESTIONS)]
        figures["/retrieve ms"] = await median_ms(call("POST", "/retrieve", json=body) for body in bodies)
        figures["index MB"] = (process.memory_info().rss - before) / 1e6
        for name, option in (("with associate ms", {"associate": True}), ("with a filter ms", {"topic": "work"})):
            figures[name] = await median_ms(call("POST", "/retrieve", json=body | option) for body in bodies)
        turns = (memory.evidence("default", query) for query in several(QUESTIONS))
        figures["turn's evidence ms"] = await median_ms(turns)
        figures["/store ms"] = await median_ms(call("POST", "/store", json={"text": t}) for t in several(STATEMENTS))
        searches = [{"search": word, "topic": "work"} for word in chance.sample(vocabulary()[:2000], 20)]
        figures["/memories search ms"] = await median_ms(call("GET", "/memories", params=one) for one in searches)
        newest = (await call("GET", "/memories"))["memories"][:3]
        figures["delete ms"] = await median_ms(call("DELETE", f"/memories/{one['id']}") for one in newest)
        figures["disk MB"] = sum(file.stat().st_size for file in data.iterdir()) / 1e6
        server.should_exit = True
        await serving
    return figures


def measure(data):
    return asyncio.run(serve_and_time(data))


@click.command(help=__doc__)
@click.argument("sizes", type=int, nargs=-1)
def main(sizes):
    with tempfile.TemporaryDirectory() as folder:
        for size in sorted(sizes or (1000, 10_000, 100_000)):
            rate = asyncio.run(grow(Path(folder), size))
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that its RAM is the index's alone
                figures = {"imported a second": rate} | fresh.submit(measure, Path(folder)).result()
            print(f"{size:,}: " + ", ".join(f"{name} {value:.1f}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
