"""Kills a process at random moments while it stores, captures, imports and sleeps, and looks for what it had promised.

With --power-cut (Linux, as root) the store is on an ext4 image, and after each kill all that the kernel had not yet
written to that image is thrown away.
"""

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import UTC
from itertools import count
from pathlib import Path

import click
from sqlalchemy import select

from memory import encoders, gate
from memory.database import Database
from memory.importers import importer
from memory.records import DERIVED, Exchange, NewMemory
from memory.schema import memories, vectors
from memory.service import MemoryService
from memory.sleep import Author

NAMES = ("Marisol", "Tobias", "Ingrid", "Kwame", "Priya", "Anselm", "Noor")
MESSAGES = 300
IMPORT_BATCH = 150  # so that some of an import is acknowledged before a kill
FINISHED = "finished"


def fact(mark, number):
    return f"I lent {NAMES[number % len(NAMES)]} the book numbered {mark}-{number}."


async def store(memory, user, say, _scratch):
    for number in count():
        say((await memory.store(user, NewMemory(fact("store", number)))).text)


async def capture(memory, user, say, _scratch):
    for number in count():
        say((await memory.capture(user, Exchange(f"talk-{number // 3}", fact("said", number), "Was it good?"))).text)


async def ingest(memory, user, say, scratch):
    importer._BATCH = IMPORT_BATCH
    async for progress in importer.Importer(memory, user, UTC).paths([scratch / "conversations.json"]):
        for number in range(progress.added + progress.known):
            say(fact("chat", number))


async def sleep(memory, user, _say, _scratch):
    assert await memory.sleep.run(user, Author()) is not None, "a dead process still holds its claim"


WORK = (store, capture, ingest, sleep)


def write_export(scratch):
    when = {"created_at": "2026-03-02T09:00:00Z"}
    said = [{"uuid": f"m{n}", "sender": "human", "text": fact("chat", n), **when} for n in range(MESSAGES)]
    chats = [{"uuid": f"c{n}", "name": "", "chat_messages": said[n : n + 10], **when} for n in range(0, MESSAGES, 10)]
    (scratch / "conversations.json").write_text(json.dumps(chats))


def attempt(work, place, user, scratch, seconds=None):
    """Runs `work` in a forked child, killed after so many seconds. Returns the lines that it reported."""
    reader, writer = os.pipe()

    async def child():
        def say(text):
            os.write(writer, f"{text}\n".encode())

        async with MemoryService.open(*place) as memory:
            await work(memory, user, say, scratch)
            say(FINISHED)

    if not (pid := os.fork()):
        try:
            encoders._WORKERS = ThreadPoolExecutor(2)  # threads do not survive a fork
            asyncio.run(child())
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(pid, signal.SIGKILL)
    with os.fdopen(reader) as pipe:
        lines = set(pipe.read().splitlines())
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) <= 0, "the child failed by itself"
    return lines


def held(place):
    """Opening the store checks its pages."""
    with Database(*place) as database, database.connect() as connection:
        assert not connection.scalar(select(memories.c.id).except_(select(vectors.c.memory_id))), "half a memory"
        told = select(memories.c.user_id, memories.c.text).where(memories.c.role != DERIVED)
        return Counter(map(tuple, connection.execute(told)))


@contextmanager
def disk(scratch, data):
    """Yields the function that cuts its power."""
    image, copy = scratch / "disk", scratch / "copy"

    def run(*words):
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)

    def cut():
        run("cp", "--sparse=always", image, copy)
        run("umount", data)
        shutil.move(copy, image)
        run("mount", "-o", "loop", image, data)

    data.mkdir()
    run("mkfs.ext4", "-q", image, "256M")
    run("mount", "-o", "loop", image, data)
    try:
        yield cut
    finally:
        run("umount", data)


@click.command(help=__doc__)
@click.option("--kills", default=200)
@click.option("--seed", default=0)
@click.option("--database", metavar="URL", help="An empty database to use in place of a scratch SQLite file.")
@click.option("--power-cut", is_flag=True)
def main(kills, seed, database, power_cut):
    chance, promised, landed, lost = random.Random(seed), set(), Counter(), set()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    gate.filler_chance("")  # loads the model once, for every child
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        place = (scratch / "data", database)
        write_export(scratch)
        with disk(scratch, place[0]) if power_cut else nullcontext(lambda: None) as cut:
            longest = dict.fromkeys(WORK, 0.6)
            for number in count():
                work, user = min(WORK, key=landed.__getitem__), f"user-{number // len(WORK)}"
                if landed.total() == kills:
                    break
                if work is sleep:  # it needs something to consolidate, and finds the import to finish
                    promised |= {(user, text) for text in attempt(ingest, place, user, scratch) - {FINISHED}}
                lines = attempt(work, place, user, scratch, chance.uniform(0, longest[work]))
                landed[work] += FINISHED not in lines
                longest[work] *= 0.8 if FINISHED in lines else 1.05  # so that kills fall all along the work
                longest[work] = min(longest[work], 1.5)
                promised |= {(user, text) for text in lines - {FINISHED}}
                cut()
                lost |= promised - (found := held(place)).keys()
            attempt(sleep, place, user, scratch)
    doubled = sum(times > 1 for (_, text), times in found.items() if "numbered" in text)
    print(f"{kills} kills ({', '.join(f'{work.__name__} {landed[work]}' for work in WORK)}):", end=" ")
    print(f"{len(promised):,} memories acknowledged, {len(lost)} lost, {doubled} doubled")
    raise SystemExit(bool(lost or doubled))


if __name__ == "__main__":
    main()
