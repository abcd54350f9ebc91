"""`clarion sql`"""

import csv
import json
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click

from memory.records import InvalidInput, StoreError
from runtime import options

_ALIGNED = 1000  # rows that the columns' widths are taken from
_WIDEST = 60
Rows = Iterator[Sequence[Any]]


def _table(names: Sequence[str], rows: Rows) -> None:
    lines = ([_printable(value) for value in row] for row in rows)
    first = [list(names), *islice(lines, _ALIGNED)]
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*first, strict=True)]
    for block in (first, lines):
        for line in block:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _csv(names: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(names)
    writer.writerows(map(_text, row) for row in rows)


def _json(names: Sequence[str], rows: Rows) -> None:
    for row in rows:
        click.echo(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str))


def _text(value: object) -> str:
    return (
        json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else "" if value is None else str(value)
    )


def _printable(value: object) -> str:
    """What users said must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in _text(value))


_FORMATS = {"table": _table, "csv": _csv, "json": _json}


@click.command()
@click.argument("query", required=False)
@options.data
@options.database
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="table", help="json is an object a line.")
def command(query: str | None, data: Path, database: str | None, form: str) -> None:
    """Run one read-only QUERY over every user's memories. `-` reads it from standard input.

    Without one, list the views and their columns.
    """
    from memory import views
    from memory.database import Database

    if query is None:
        for name, view in sorted(views.views().items()):
            click.echo(f"{name}({', '.join(view.selected_columns.keys())})")
        return
    sql = (sys.stdin.read() if query == "-" else query).lstrip("\ufeff")
    try:
        with Database(data, database, create=False) as store, views.query(store, sql) as (names, rows):
            _FORMATS[form](names, rows)
    except (InvalidInput, StoreError) as error:
        raise click.ClickException(str(error)) from None
