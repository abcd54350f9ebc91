"""The gate on labelled lines (`FILLER` or `SEARCH`, a tab, the text): `python -m benchmarks.memory_gate lines.tsv`."""

import asyncio
from pathlib import Path

import click
import numpy as np

from memory import gate


async def skipped(texts):
    return 100 * np.mean([not (await gate.classify(text, gate.by_embedding)).search for text in texts])


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
def main(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    for label, name in (("FILLER", "filler skipped"), ("SEARCH", "content lost")):
        texts = [text for given, text in lines if given == label]
        print(f"{name}: {asyncio.run(skipped(texts)):.1f}% of {len(texts)}")


if __name__ == "__main__":
    main()
