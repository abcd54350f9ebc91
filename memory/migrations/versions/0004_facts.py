"""The facts that are drawn from memories. The table starts empty, and fills in the background."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "drawn_facts",
        Column("id", Integer, primary_key=True),
        Column("user_id", Text, nullable=False),
        Column("memory_id", Integer, ForeignKey("memories.id", ondelete="CASCADE"), nullable=False),
        Column("text", Text, nullable=False),
        Column("relation", Text),
        Column("later_id", Integer, ForeignKey("drawn_facts.id", ondelete="SET NULL")),
        sqlite_autoincrement=True,
    )
    for name, column in (("user", "user_id"), ("memory", "memory_id"), ("later", "later_id")):
        op.create_index(f"drawn_facts_by_{name}", "drawn_facts", [column])
    op.execute("DELETE FROM labels WHERE kind = 'slot'")  # they were derived, and nothing reads them now
