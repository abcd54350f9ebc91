"""`python -m training` makes every adapter."""

import click

from memory.language import jobs
from training import language


@click.command()
@click.option("--minutes", default=120.0, show_default=True, help="For the language adapter.")
@click.option("--resume", is_flag=True, help="Go on from the adapters that are there.")
@click.option("--seed", default=0, show_default=True)
def main(minutes: float, resume: bool, seed: int) -> None:
    language.train(jobs.ADAPTER, minutes, resume, seed)


main()
