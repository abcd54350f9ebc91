"""The first format."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Nothing precedes it: an empty database is made from `memory.schema` and stamped with the newest revision."""
