"""`python -m training.check` scores the language adapter, as it is served, on the held-out training data.

Thresholds are chosen on this, so its figures are not for reporting.
"""

import asyncio
from collections import Counter
from random import Random

import click

from llm_adapters.trained import TrainedModel
from memory.language import jobs
from memory.words import terms, words
from training.examples import Example, examples

_AT_ONCE = 16


def agrees(example: Example, written: str) -> bool:
    """By the first word where that is a label, and otherwise by most of the words that the question lacks."""
    label, first = (words(text)[:1] for text in (example.output, written))
    if example.job not in ("answer", "draw") or jobs.NOTHING in (example.output[:4], written[:4]):
        return label == first
    if label in (["yes"], ["no"]) and first in (["yes"], ["no"]):
        return label == first
    question = example.prompt.rpartition(jobs.BETWEEN)[2] if example.job == "answer" else ""
    wanted, found = (set(terms(text)) - set(terms(question)) for text in (example.output, written))
    return 2 * len(wanted & found) >= len(wanted) or bool(found and found <= wanted and example.job == "answer")


async def check(wanted: tuple[str, ...], misses: bool) -> None:
    model, right, total = TrainedModel(jobs.BASE, jobs.ADAPTER, None), Counter[str](), Counter[str]()
    held_out = [each for each in examples(True, Random(0)) if each.job in wanted or not wanted]
    held_out.sort(key=lambda each: (each.job, len(each.prompt)))
    for start in range(0, len(held_out), _AT_ONCE):
        batch = held_out[start : start + _AT_ONCE]
        for example, written in zip(batch, await model.write([each.prompt for each in batch], 96), strict=True):
            total[example.job] += 1
            right[example.job] += (good := agrees(example, written.text))
            if misses and not good:
                click.echo(f"{example.prompt}\n  wanted: {example.output}\n  wrote:  {written.text}")
    for job, count in total.items():
        click.echo(f"{job}: {right[job] / count:.1%} of {count}")


@click.command()
@click.argument("job", nargs=-1, type=click.Choice(["read", "draw", "relate", "answer", "match"]))
@click.option("--misses", is_flag=True, help="Print each one.")
def main(job: tuple[str, ...], misses: bool) -> None:
    asyncio.run(check(job, misses))


if __name__ == "__main__":
    main()
