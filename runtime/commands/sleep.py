"""`clarion sleep`"""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from runtime import options, terminal
from runtime.settings import Settings

if TYPE_CHECKING:
    from memory.sleep import Author


@click.command()
@options.data
@options.database
@click.option("--user", help="Whose memory.  [default: everyone's]")
@click.option("--light", is_flag=True, help="Only merge repeats, pin anchors, fade links and expire. No model runs.")
# No variable stands for this flag: a server's CLARION_DEEP must not upload a history unasked.
@click.option(
    "--deep", metavar="PROVIDER[:MODEL]", help="Use this model. It is sent your history, and may bill for it."
)
@options.option("--deep-url", metavar="URL", help="The deep provider's address.")
@options.option("--local-model", metavar="ID", help="The model to use otherwise.")
@options.option("--device", type=options.DEVICES, help="Where it runs.")
def command(user: str | None, light: bool, **flags: Any) -> None:
    """Consolidate the memory: merge repeats, and write summaries, notes and the core profile.

    A server does this by itself when it is idle. It is safe to stop at any point, and to run beside a server.
    """
    if light and flags["deep"]:
        raise click.UsageError("Give --light or --deep, not both.")
    with terminal.in_background():
        asyncio.run(_sleep(Settings(**flags), user, light))


async def _sleep(settings: Settings, user: str | None, light: bool) -> None:
    from tqdm import tqdm

    from memory.service import MemoryService

    async with MemoryService.open(settings.data, settings.database, create=False) as memory:
        if not (users := [each for each in await memory.sleep.users() if user in (None, each)]):
            whose = f"for the user {user}. {await terminal.others(memory, user)}" if user else "yet."
            click.echo(f"Nothing is stored {whose}".strip())
            return
        with _author(settings, light) as author:
            for each in users:
                if not light and (drawn := await memory.draw(each)):
                    click.echo(f"{each}: drew the facts of {drawn:,} {'memory' if drawn == 1 else 'memories'}")
                done = await memory.sleep.run(
                    each, author, partial(tqdm, desc=each, disable=None, leave=False, delay=0.5)
                )
                told = ", ".join(f"{what} {count}" for what, count in (done or {}).items()) or "nothing to do"
                click.echo(f"{each}: {'another process is consolidating it' if done is None else told}")


@contextmanager
def _author(settings: Settings, light: bool) -> "Iterator[Author | None]":
    from llm_adapters.registry import open_adapter
    from llm_adapters.scheduler import Scheduler
    from memory.sleep import Author

    if light:
        yield None
    elif settings.deep:
        yield Author("deep", open_adapter(settings.deep, settings.deep_url).stream)
    else:
        import torch

        from runtime.models import load_language_models

        torch.set_num_threads(1)  # the other cores are a server's
        with closing(Scheduler()) as scheduler:
            yield Author("local", load_language_models(settings, scheduler)[0].stream)
