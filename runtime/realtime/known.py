"""The items that one client has been told of, in its order.

They are not the history's: a resumed conversation has older ones, and a long one drops its first. Clients keep a
copy of this list, and an error over an item in it would end some clients' calls.
"""

from runtime.history import MOST_ITEMS

ROOT = "root"


class Known:
    def __init__(self) -> None:
        self._ids: list[str] = []

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._ids

    @property
    def last(self) -> str:
        return self._ids[-1] if self._ids else ROOT

    def add(self, item_id: str, after: str | None = None) -> str | None:
        """Returns the id before it. The item goes last, unless `after` is `ROOT` or a known id."""
        at = 0 if after == ROOT else self._ids.index(after) + 1 if after in self._ids else len(self._ids)
        previous = self._ids[at - 1] if at else None
        self._ids.insert(at, item_id)
        del self._ids[: -2 * MOST_ITEMS]
        return previous

    def discard(self, item_id: str) -> None:
        self._ids = [other for other in self._ids if other != item_id]
