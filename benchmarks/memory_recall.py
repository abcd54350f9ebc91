"""Evidence recall on labelled conversations: `python -m benchmarks.memory_recall conversations.json`.

The file holds `[{id, turns: [{id, session, speaker, text, timestamp}], questions: [{ask, evidence}]}]`.
"""

import asyncio
import json
import tempfile
from contextlib import asynccontextmanager
from functools import wraps
from pathlib import Path

import click
import numpy as np

from memory.records import NewMemory
from memory.service import MemoryService


@asynccontextmanager
async def empty():
    with tempfile.TemporaryDirectory() as data:
        async with MemoryService.open(Path(data)) as memory:
            yield memory


def as_memory(turn):
    metadata = {"speaker": turn["speaker"], "timestamp": turn["timestamp"], "turn": turn["id"]}
    return NewMemory(turn["text"], session_id=turn["session"], metadata=metadata)


def on_conversations(work):
    """Makes a command of `work(memory, conversations)`. Each conversation is stored, with its id as the user."""

    async def run(conversations):
        async with empty() as memory:
            for conversation in conversations:
                await memory.store_many(conversation["id"], [*map(as_memory, conversation["turns"])])
            await work(memory, conversations)

    @click.argument("path", type=click.Path(exists=True, path_type=Path))
    @click.option("--only", multiple=True, help="A conversation's id.")
    @wraps(work)
    def command(path, only):
        asyncio.run(run([each for each in json.loads(path.read_text()) if not only or each["id"] in only]))

    return command


def share(question, hits):
    """Of the question's evidence turns, how many are among the hits."""
    evidence = set(question["evidence"])
    return len(evidence.intersection(hit.memory.metadata["turn"] for hit in hits)) / len(evidence)


def report(name, shares):
    at_5, at_10 = 100 * np.mean(shares, axis=0)
    print(f"{name:10} {len(shares):4} questions  @5 {at_5:.1f}  @10 {at_10:.1f}")


@click.command(help=__doc__)
@on_conversations
async def main(memory, conversations):
    everything = []
    for conversation in conversations:
        shares = []
        for question in conversation["questions"]:
            hits = await memory.recall(conversation["id"], question["ask"], top_k=10, min_score=0)
            shares.append([share(question, hits[:k]) for k in (5, 10)])
        report(conversation["id"], shares)
        everything += shares
    report("all", everything)


if __name__ == "__main__":
    main()
