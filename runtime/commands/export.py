"""`clarion export`"""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import click

from memory.export import FORMATS, Everything
from runtime import options
from runtime.terminal import others


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@options.data
@options.database
@options.user
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="[default: markdown for FILE.md, else jsonl]")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def command(file: Path | None, data: Path, database: str | None, user: str, form: str | None, force: bool) -> None:
    """Write one user's memories to FILE, or to standard output.

    `clarion ingest` imports JSON Lines back whole. Markdown is for reading.
    """
    file = None if file == Path("-") else file
    if file and file.exists() and not (force and file.is_file()):
        raise click.ClickException(f"{file} exists. Choose another name, or replace a file with --force.")
    form = form or ("markdown" if file and file.suffix.lower() in (".md", ".markdown") else "jsonl")
    if file and not file.parent.is_dir():
        raise click.ClickException(f"There is no folder {file.parent}.")
    with _output(file) as output:
        count = asyncio.run(_export(data, database, user, form, output))
    click.echo(f"Memories exported for the user {user}: {count:,}.", err=True)


async def _export(data: Path, database: str | None, user: str, form: str, output: IO[bytes]) -> int:
    from memory.service import MemoryService

    count = 0

    async def counted(everything: Everything) -> Everything:
        nonlocal count
        async for pair in everything:
            count += 1
            yield pair

    async with MemoryService.open(data, database, create=False) as memory:
        if not await memory.count(user):  # a mistyped name must not replace a file with an empty one
            raise click.ClickException(f"The user {user} has no memories. {await others(memory, user)}".strip())
        async for piece in FORMATS[form](counted(memory.everything(user))):
            output.write(piece.encode())
    output.flush()
    return count


@contextmanager
def _output(file: Path | None) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, and only its owner can read it."""
    if file is None:
        yield sys.stdout.buffer
        return
    with TemporaryDirectory(prefix=".export-", dir=file.parent) as folder:
        unfinished = Path(folder, file.name)
        unfinished.touch(mode=0o600)
        with unfinished.open("wb") as output:
            yield output
        unfinished.replace(file)
