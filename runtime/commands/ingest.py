"""`clarion ingest`"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click
from dateutil.tz import tzlocal

from runtime import options
from runtime.terminal import counted, in_background, others, printable

if TYPE_CHECKING:
    from memory.importers.reader import Progress

_WATCH_SECONDS = 2
_LOG_SECONDS = 10


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@options.data
@options.database
@options.user
@options.option("--timezone", metavar="NAME", help="Where you were, such as Europe/Oslo.  [default: this machine's]")
@click.option("--watch", is_flag=True, help="Keep running, and import whatever is added.")
def command(
    paths: Sequence[Path], data: Path, database: str | None, user: str, timezone: str | None, watch: bool
) -> None:
    """Import chat history, notes and documents.

    PATH is a file or folder: a ChatGPT or Claude export (zipped or not), OpenClaw transcripts, Markdown memory,
    documents (PDF, Markdown, text, code), or what `clarion export` wrote. Running it again adds only what is new.
    """
    with in_background(status_if_stopped=0 if watch else 130):
        from memory import drafts, periods

        drafts.check_name("--user", user)
        zone = periods.zone(timezone) if timezone else tzlocal()
        progress = asyncio.run(_ingest(paths, data, database, user, zone, watch))
    if progress.problems:
        raise SystemExit(1)


async def _ingest(
    paths: Sequence[Path], data: Path, database: str | None, user: str, zone: tzinfo, watch: bool
) -> "Progress":
    from memory.importers.importer import Importer
    from memory.service import MemoryService

    async with MemoryService.open(data, database) as memory:
        if not await memory.count(user) and (hint := await others(memory, user)):
            click.echo(f"These go to the user {user}, who has no memories yet. {hint}", err=True)
        importer = Importer(memory, user, zone, avoid=[data])
        progress = await _show(importer.paths(paths))
        click.echo(_summary(progress))
        if watch:
            click.echo("Watching for more. Ctrl-C stops.", err=True)
        while watch:
            await asyncio.sleep(_WATCH_SECONDS)
            if added := (await _show(importer.paths(paths))).added:
                click.echo(f"{time.strftime('%H:%M:%S')} {_added(added)}")
        return progress


async def _show(steps: AsyncIterator["Progress"]) -> "Progress":
    """A bar on a terminal, a line now and then in a log, and each problem as it is found."""
    from tqdm import tqdm

    told, logged = 0, time.monotonic()
    layout = "{percentage:3.0f}% |{bar:20}| {remaining} left, {desc}"
    with tqdm(total=1.0, bar_format=layout, disable=None, leave=False, delay=0.5, miniters=0, smoothing=0.05) as bar:
        async for progress in steps:
            for problem in progress.problems[told:]:
                bar.clear()
                click.echo(printable(f"Not imported: {problem}"), err=True)
            told = len(progress.problems)
            state = printable(f"{progress.added:,} added, {Path(progress.file).name}")
            bar.set_description_str(state, refresh=False)
            bar.update(progress.fraction - bar.n)
            if bar.disable and time.monotonic() - logged > _LOG_SECONDS:
                click.echo(f"{progress.fraction:4.0%} {state}", err=True)
                logged = time.monotonic()
    return progress


def _summary(progress: "Progress") -> str:
    lines = [_added(progress.added)]
    if progress.known:
        lines.append(f"Imported before: {progress.known:,}.")
    if progress.skipped:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in progress.skipped.most_common())
        lines.append(printable(f"Left out: {kinds}."))
    if progress.problems:
        lines.append(f"Problems: {len(progress.problems):,}, named above.")
    return "\n".join(lines)


def _added(count: int) -> str:
    return f"Added {counted(count)}."
