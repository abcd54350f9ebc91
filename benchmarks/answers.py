"""How often the first response is right, or admits that it was never told. Typed, so no speech errors count.

python benchmarks/answers.py benchmarks/data/*.json
"""

import asyncio
import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from memory.reader import Reader
from memory.records import NewMemory
from memory.service import MemoryService
from runtime.first.kinds import Kinds
from runtime.first.plan import Turn
from runtime.first.responder import Responder
from runtime.trace import Trace


async def measure(memory, responder, path):
    person, today = json.loads(path.read_text()), datetime.now(UTC)
    for age, fact in zip(range(len(person["facts"]), 0, -1), person["facts"], strict=True):
        await memory.store(path.stem, NewMemory(fact, said_at=today - timedelta(days=age)))
    marks = {"right": [], "admitted": []}
    for question in person["questions"]:
        plan = await responder.plan(Turn(path.stem, question["ask"], today.astimezone(ZoneInfo("UTC"))), Trace("", ""))
        admits = plan.opening.startswith("I don't know")
        right = not admits and any(word in plan.opening.lower() for word in question.get("any_of", []))
        marks["right" if "any_of" in question else "admitted"].append(
            good := right or (admits and "any_of" not in question)
        )
        print("ok  " if good else "MISS", question["ask"], "|", plan.opening or "(the local model)", file=sys.stderr)
    print(path.name, {name: f"{sum(each)}/{len(each)}" for name, each in marks.items()})


async def main():
    with tempfile.TemporaryDirectory() as data:
        async with MemoryService.open(Path(data)) as memory:
            responder = Responder(memory, None, Reader(), Kinds())
            for path in sys.argv[1:]:
                await measure(memory, responder, Path(path))


if __name__ == "__main__":
    asyncio.run(main())
