"""How RAM follows the active users of a store of 1,000 users with 1,000 memories each (about five minutes).

One user's memories are generated and embedded, and every other user gets a copy of those rows and vectors.
"""

import asyncio
import gc
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
import psutil
from sqlalchemy import func, insert, literal, select

from benchmarks.memory_size import QUESTIONS, grow, sentence
from memory import indexes
from memory.database import Database
from memory.schema import memories, tables
from memory.service import MemoryService

ACTIVE = 20


def multiply(data, users):
    with Database(data) as database, database.connect() as connection:
        last = connection.scalar(select(func.max(memories.c.id)))
        for number in range(users):
            for table in tables.sorted_tables:
                ids = [c for c in table.c if c is memories.c.id or c.references(memories.c.id)]
                changed = {c.name: c + last * (number + 1) for c in ids} | {"user_id": literal(f"user-{number}")}
                if ids or "user_id" in table.c:
                    first = ids[0] <= last if ids else table.c.user_id == "default"
                    rows = select(*(changed.get(c.name, c) for c in table.c)).where(first)
                    connection.execute(insert(table).from_select(table.c.keys(), rows))
            if number % 50 == 0:
                connection.commit()
        connection.commit()


async def visit(data, users):
    chance, process = random.Random(0), psutil.Process()

    async def come(numbers):
        seconds = []
        for number in numbers:
            began = time.perf_counter()
            assert await memory.recall(f"user-{number}", sentence(chance, QUESTIONS), min_score=0)
            seconds.append(time.perf_counter() - began)
        return f"median recall {1000 * statistics.median(seconds):.0f} ms"

    def report(state, note=""):
        gc.collect()
        loaded = len(memory._indexes._loaded)
        print(f"{state}: {process.memory_info().rss / 1e6:,.0f} MB, {loaded} indexes. {note}", flush=True)

    async with MemoryService.open(data) as memory:
        await memory.recall("default", "This loads the models.")
        report("Nobody active")
        report(f"{ACTIVE} users have come", await come(range(ACTIVE)))
        report("They ask again", await come(range(ACTIVE)))
        usual, indexes.IDLE_SECONDS = indexes.IDLE_SECONDS, 0
        for start in range(ACTIVE, users, ACTIVE):
            memory._indexes.evict()  # as the housekeeping does, once the last group has been idle for long enough
            await come(range(start, min(start + ACTIVE, users)))
        report(f"All {users:,} have come, {ACTIVE} at a time")
        indexes.IDLE_SECONDS = usual
        await come(range(users // 10))
        report(f"{users // 10} are active")
        await come(range(users))
        memory._indexes.evict()
        report(f"All {users:,} are active")


def measure(data, users):
    asyncio.run(visit(data, users))


@click.command(help=__doc__)
@click.option("--users", default=1000)
@click.option("--memories", "each", default=1000)
def main(users, each):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(grow(data := Path(folder), each))
        multiply(data, users)
        print(f"{users * each:,} memories, {sum(file.stat().st_size for file in data.iterdir()) / 1e6:,.0f} MB on disk")
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that its RAM is the service's alone
            fresh.submit(measure, data, users).result()


if __name__ == "__main__":
    main()
