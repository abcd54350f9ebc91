"""The version of the store's format: reading it, and bringing a store up to date."""

from sqlalchemy import Connection, column, inspect, select, table

from memory.records import StoreError
from memory.schema import tables

# The revisions in `migrations/versions`. They are listed here so that opening a current store need not import Alembic.
KNOWN = ("0001", "0002", "0003", "0004")
CURRENT = KNOWN[-1]

_STAMP = table("alembic_version", column("version_num"))


def read(connection: Connection) -> str | None:
    """None for an empty database. A newer store, or another program's, is refused."""
    names = set(inspect(connection).get_table_names())
    found: str | None = connection.scalar(select(_STAMP)) if _STAMP.name in names else None
    if found and found not in KNOWN:
        raise StoreError(f"This memory was written by a newer Clarion (format {found}). Upgrade Clarion to open it.")
    if not found and names & set(tables.tables):
        raise StoreError("This database holds another program's tables. Give Clarion a database of its own.")
    return found


def upgrade(connection: Connection) -> None:
    """Inside a transaction that excludes every other writer."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "memory:migrations")
    if read(connection):  # again under the lock: another process may have got here first
        command.upgrade(config, "head")
    else:
        tables.create_all(connection)
        command.stamp(config, "head")
