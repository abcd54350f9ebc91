"""`python -m training` makes every adapter."""

import subprocess
import sys

import click

from memory.language import finder, jobs

MINUTES = {"finder": 6.0, "language": 120.0}


@click.command()
@click.argument("adapter", type=click.Choice([*MINUTES]), required=False)
@click.option("--minutes", type=float, help="How long to train. The default suits two CPU cores.")
@click.option("--resume", is_flag=True, help="Go on from the adapter that is there.")
@click.option("--seed", default=0, show_default=True)
def main(adapter: str | None, minutes: float | None, resume: bool, seed: int) -> None:
    """Train one ADAPTER, or both, and write it into the package."""
    if not adapter:  # a process for each, since one that has used its threads cannot fork
        for each in MINUTES:
            subprocess.run([sys.executable, "-m", "training", each, *sys.argv[1:]], check=True)
        return
    from training import finder as finder_training
    from training import language

    train, to = (language.train, jobs.ADAPTER) if adapter == "language" else (finder_training.train, finder.ADAPTER)
    train(to, minutes or MINUTES[adapter], resume, seed)


main()
