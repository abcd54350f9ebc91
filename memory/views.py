"""The views that `clarion sql` offers, and running one read-only query over them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, LargeBinary, MetaData, Select, func, select
from sqlalchemy.exc import DBAPIError

from memory.database import Database
from memory.records import InvalidInput
from memory.schema import TRAITS, tables

_HIDDEN = ("access_", "forgotten_sentences", "owed_scrubs", "off_record")  # the beginnings of tables' names
_INTERNAL = ("revision", "digest", "key", "terms", "untagged", "told", *TRAITS)
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_RULE = "One SELECT at a time may run, over the views that `clarion sql` lists."


def views(schema: str | None = None) -> dict[str, Select[Any]]:
    """One for each table, under its name and less its machinery, and `facts`."""
    placed = MetaData()
    shown = {
        table.name: table.to_metadata(placed, schema=schema)  # type: ignore[arg-type]
        for table in tables.sorted_tables
        if not table.name.startswith(_HIDDEN)
    }
    found = {
        name: select(*(c for c in table.c if c.name not in _INTERNAL and not isinstance(c.type, LargeBinary)))
        for name, table in shown.items()
    }
    memory = shown["memories"].c
    standing = memory.is_fact & memory.superseded_by.is_(None) & (memory.role != "document")
    return found | {"facts": found["memories"].where(standing)}


@contextmanager
def query(database: Database, sql: str) -> Iterator[tuple[Sequence[str], Iterator[Sequence[Any]]]]:
    """The columns' names, and the rows as they come."""
    with database.connect() as connection:
        try:
            _confine(connection)
            # In PostgreSQL this declares a cursor, which takes a single SELECT and nothing else.
            options = {"stream_results": True, "no_parameters": True}
            try:
                result = connection.exec_driver_sql(sql, execution_options=options)
                if not result.returns_rows:
                    raise InvalidInput(_RULE)
                yield list(result.keys()), iter(result)
            except DBAPIError as error:
                raise InvalidInput(
                    f"The query failed: {str(error.orig).splitlines()[0].rstrip('.')}. {_RULE}"
                ) from None
        finally:
            connection.invalidate()  # or the pool would hand the views and the confinement to the next user


def _confine(connection: Connection) -> None:
    """Temporary views hide the tables of the same names, and leave nothing in the store."""
    in_file = connection.dialect.name == "sqlite"
    for name, view in views("main" if in_file else connection.scalar(select(func.current_schema()))).items():
        definition = view.compile(connection, compile_kwargs={"literal_binds": True})
        connection.exec_driver_sql(f"CREATE TEMPORARY VIEW {name} AS {definition}")
    if isinstance(raw := connection.connection.driver_connection, sqlite3.Connection):
        raw.execute("SELECT * FROM json_each('[]'), json_tree('[]')")  # their first use looks like a write
        raw.execute("PRAGMA query_only=ON")
        raw.set_authorizer(_authorise)
        raw.set_progress_handler(lambda: 0, 100_000)  # lets Ctrl-C in
    else:
        for name in tables.tables:
            if name.startswith(_HIDDEN):
                connection.exec_driver_sql(f"CREATE TEMPORARY VIEW {name} AS SELECT WHERE false")
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")


def _authorise(action: int, table: str | None, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _READING and not (table or "").startswith(_HIDDEN) else sqlite3.SQLITE_DENY
