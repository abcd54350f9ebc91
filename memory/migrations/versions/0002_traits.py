"""Each memory's traits are stored with it."""

from alembic import op
from sqlalchemy import Boolean, Column, Date, Integer, Text, bindparam, column, select, table, update

from memory import traits

revision = "0002"
down_revision = "0001"

_FLAGS, _NUMBERS = ("dated", "asks", "numbered"), ("event_first", "event_last", "personal")


def upgrade() -> None:
    for name in _FLAGS + _NUMBERS:
        op.add_column(
            "memories", Column(name, Boolean if name in _FLAGS else Integer, nullable=False, server_default="0")
        )
    read = (column("id", Integer), column("text", Text), column("terms", Text), column("said_on", Date))
    memories, connection = table("memories", *read, *map(column, _FLAGS + _NUMBERS)), op.get_bind()
    for rows in connection.execute(select(*read)).partitions(1000):
        found = [{"of": row.id} | traits.of(row.text, row.terms, row.said_on) for row in rows]
        connection.execute(update(memories).where(memories.c.id == bindparam("of")), found)
