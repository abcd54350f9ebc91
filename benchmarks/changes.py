"""How many changes are noticed, and how many true facts are hidden, on the pairs of data/changes.txt.

Each pair is stored for a user of its own, beside forty unrelated sentences. No rule is to be fitted to these pairs.
"""

import asyncio
import re
import tempfile
from collections import Counter
from pathlib import Path

from memory.records import NewMemory
from memory.service import MemoryService

DATA = Path(__file__).parent / "data"


def rows(name):
    return [line for line in (DATA / name).read_text().splitlines() if not line.startswith("#")]


async def main():
    others = [NewMemory(row.split("\t")[0]) for row in rows("enrich.tsv")]
    total, replaced = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        async with MemoryService.open(Path(folder)) as memory:
            for number, row in enumerate(rows("changes.txt")):
                user, (older, verdict, newer) = f"user-{number}", re.split(r" ([>+=]) ", row)
                await memory.store_many(user, others)
                old = await memory.store(user, NewMemory(older))
                await memory.store(user, NewMemory(newer))
                total[verdict] += 1
                replaced[verdict] += bool((await memory.get(user, old.id)).superseded_by)
    for verdict, name in ((">", "changes"), ("+", "facts that both stand"), ("=", "repeats")):
        print(f"{name}: {replaced[verdict]} of {total[verdict]} replaced")


if __name__ == "__main__":
    asyncio.run(main())
