"""`clarion sql`"""

import csv
import json
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from runtime import options
from runtime.terminal import printable

_ALIGNED = 1000  # rows that the columns' widths are taken from
_WIDEST = 60
Rows = Iterator[Sequence[Any]]


def _table(names: Sequence[str], rows: Rows) -> None:
    lines = ([printable(_text(value)) for value in row] for row in chain([names], rows))
    first = list(islice(lines, _ALIGNED))
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*first, strict=True)]
    for line in chain(first, lines):
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _csv(names: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(names)
    writer.writerows(map(_text, row) for row in rows)


def _json(names: Sequence[str], rows: Rows) -> None:
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise click.ClickException(f"Two columns are called {twice[0]}, and JSON would lose one. Rename it with AS.")
    for row in rows:
        print(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str))


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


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
    with Database(data, database, create=False) as store, views.query(store, sql) as (names, rows):
        _FORMATS[form](names, rows)
