"""`clarion export`"""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import click

from memory.export import FORMATS
from memory.records import InvalidInput, StoreError
from runtime import options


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
    from memory.database import FILE_NAME

    if not database and not (data / FILE_NAME).exists():
        raise click.ClickException(f"There is no memory in {data}. Name its folder with --data.")
    file = None if file == Path("-") else file
    if file and file.exists() and not (force and file.is_file()):
        raise click.ClickException(f"{file} exists. Choose another name, or replace a file with --force.")
    form = form or ("markdown" if file and file.suffix.lower() in (".md", ".markdown") else "jsonl")
    try:
        with _output(file) as output:
            asyncio.run(_export(data, database, user, form, output))
    except (InvalidInput, StoreError) as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # `| head`, which click ends quietly
    except OSError as error:
        raise click.ClickException(f"Cannot write {file or 'the export'}: {error.strerror}") from None


async def _export(data: Path, database: str | None, user: str, form: str, output: IO[bytes]) -> None:
    from memory import queries
    from memory.service import MemoryService

    async with MemoryService.open(data, database) as memory:
        async for piece in FORMATS[form](memory, user):
            output.write(piece.encode())
        output.flush()
        click.echo(
            f"Memories exported for the user {user}: {await memory.database.read(user, queries.count):,}.", err=True
        )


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
