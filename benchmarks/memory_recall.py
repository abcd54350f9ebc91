"""Evidence recall on labelled conversations: `python benchmarks/memory_recall.py conversations.json`.

The file holds `[{id, turns: [{id, session, speaker, text, timestamp}], questions: [{ask, evidence}]}]`.
"""

import asyncio
import json
import tempfile
from pathlib import Path

import click
import numpy as np

from memory.records import NewMemory
from memory.service import MemoryService


def as_memories(conversation):
    turns = []
    for turn in conversation["turns"]:
        metadata = {"speaker": turn["speaker"], "timestamp": turn["timestamp"], "turn": turn["id"]}
        turns.append(NewMemory(turn["text"], session_id=turn["session"], metadata=metadata))
    return turns


async def measure(memory, conversation):
    """For each question: the share of its evidence in the first 5 and 10."""
    user, shares = conversation["id"], []
    await memory.store_many(user, as_memories(conversation))
    for question in conversation["questions"]:
        hits, evidence = await memory.recall(user, question["ask"], top_k=10, min_score=0), set(question["evidence"])
        found = [hit.memory.metadata["turn"] for hit in hits]
        shares.append([len(evidence.intersection(found[:k])) / len(evidence) for k in (5, 10)])
    return shares


def report(name, shares):
    at_5, at_10 = 100 * np.mean(shares, axis=0)
    print(f"{name:10} {len(shares):4} questions  @5 {at_5:.1f}  @10 {at_10:.1f}")


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, help="A conversation's id.")
def main(path, only):
    async def run(data):
        everything = []
        async with MemoryService.open(data) as memory:
            for conversation in json.loads(path.read_text()):
                if not only or conversation["id"] in only:
                    everything += (shares := await measure(memory, conversation))
                    report(conversation["id"], shares)
        report("all", everything)

    with tempfile.TemporaryDirectory() as data:
        asyncio.run(run(Path(data)))


if __name__ == "__main__":
    main()
