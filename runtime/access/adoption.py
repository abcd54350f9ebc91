"""What becomes of the memories that were stored before there were keys."""

from sqlalchemy import delete, func, select, update

from memory.database import Scope
from memory.schema import memories, tables, users
from runtime.access.keys import DEFAULT_USER


def counts(scope: Scope) -> dict[str, int]:
    """How many memories each user has."""
    per_user = select(memories.c.user_id, func.count()).group_by(memories.c.user_id)
    return dict(scope.connection.execute(per_user).all())


def adopt(scope: Scope) -> None:
    """Give the scope's user, who has no memories, all that was stored without a user's name."""
    # First, since it waits for the default user's writers. It also tells their index to start afresh.
    scope.connection.execute(delete(users).where(users.c.user_id == DEFAULT_USER))
    for table in tables.sorted_tables:
        if "user_id" in table.c:
            stamp = {"revision": scope.revision} if "revision" in table.c else {}
            scope.connection.execute(
                update(table).where(table.c.user_id == DEFAULT_USER).values(user_id=scope.user, **stamp)
            )
