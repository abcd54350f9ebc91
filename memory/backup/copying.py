"""Copying a whole store from one database to another. It follows `schema.tables`, so a new table needs nothing here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, bindparam, delete, func, insert, select, update

from memory import scrubbing
from memory.database import Database, url_of
from memory.records import InvalidInput
from memory.schema import RESTORED, owed_scrubs, tables, users
from memory.sqlite import Sqlite

_BATCH = 1000
_COPIED = [table for table in tables.sorted_tables if table is not owed_scrubs]  # that is about one file's bytes


def snapshot(source: Database, file: Path) -> None:
    """The store as it is at one moment, in a new SQLite file. Writers go on meanwhile."""
    if isinstance(source.backend, Sqlite):
        file.touch(mode=0o600)
        with source.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
    else:
        with Database(file.parent, url_of(file)) as target, locked(target) as new:
            fill(source, target, new, replace=False)


@contextmanager
def locked(target: Database) -> Iterator[Connection]:
    """A transaction that keeps every other writer out."""
    with target.connect(writing=True) as new:
        target.backend.exclude_others(new)
        if new.dialect.name == "postgresql":  # every writer begins with this table
            new.exec_driver_sql(f"LOCK TABLE {users.name} IN EXCLUSIVE MODE")
        yield new
        new.commit()


def fill(source: Database, target: Database, new: Connection, replace: bool) -> None:
    """Give the target, `locked` as `new`, all of the source and nothing else."""
    with _still(source) as old:
        held = [table for table in _COPIED if new.execute(select(table).limit(1)).first()]
        if held and not replace:
            raise InvalidInput("The store is not empty. Name another with --data, or replace all of it with --force.")
        revision = max(side.scalar(select(func.max(users.c.revision))) or 0 for side in (old, new))
        for table in reversed(held):
            new.execute(delete(table))
        if attached := old.dialect.name == new.dialect.name == "sqlite":  # so that no row passes through Python
            new.exec_driver_sql("ATTACH ? AS source", (old.engine.url.database,))
        for table in _COPIED:
            if attached:
                new.execute(insert(table).from_select(table.c.keys(), table.to_metadata(MetaData(), "source").select()))
            else:
                _copy_table(old, new, table)
            # A forgotten memory's id must never be given again, so the counter is copied and not worked out.
            if (column := table.autoincrement_column) is not None:
                counters = source.backend.last_id(old, table), target.backend.last_id(new, table)
                if last := max(*counters, new.scalar(select(func.max(column))) or 0):
                    target.backend.set_last_id(new, table, last)
        if held:
            new.execute(update(users).values(revision=revision + RESTORED))
            scrubbing.owe(new)


@contextmanager
def _still(database: Database) -> Iterator[Connection]:
    with database.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        yield connection


def _copy_table(old: Connection, new: Connection, table: Table) -> None:
    """A row may refer to a later one in its own table, so those columns are filled in last."""
    inward = [key.parent for key in table.foreign_keys if key.references(table)]
    streamed = {"yield_per": _BATCH}
    for rows in old.execute(select(table), execution_options=streamed).mappings().partitions():
        new.execute(insert(table), [dict(row) | {column.name: None for column in inward} for row in rows])
    for column in inward:
        keys = [key.label(f"of_{key.name}") for key in table.primary_key]
        filling = update(table).where(*(key == bindparam(f"of_{key.name}") for key in table.primary_key))
        ties = select(column, *keys).where(column.is_not(None))
        for rows in old.execute(ties, execution_options=streamed).mappings().partitions():
            new.execute(filling, [dict(row) for row in rows])
