"""Which users' indexes are in RAM."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from memory.database import Scope
from memory.index import Index

IDLE_SECONDS = 900
MOST_ROWS = 300_000


class Indexes:
    """Loads a user's index on first use, and lets it go when they fall idle or others need the room."""

    def __init__(self, latent_model: str | None) -> None:
        self._latent_model = latent_model
        self._loaded: OrderedDict[str, Index] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, user: str) -> bool:
        return user in self._loaded

    @contextmanager
    def current(self, scope: Scope) -> Iterator[Index]:
        with self._lock:
            index = self._loaded.pop(scope.user, None) or Index(self._latent_model)
            index.used_at = time.monotonic()
            self._loaded[scope.user] = index
        with index.lock:
            index.follow(scope)
            yield index

    def warm(self, scope: Scope) -> None:
        with self.current(scope):
            self.evict()

    def evict(self) -> None:
        with self._lock:
            rows = sum(index.size for index in self._loaded.values())
            # The last to be used stays, as a home's one user should.
            for user, index in list(self._loaded.items())[:-1]:
                if rows > MOST_ROWS or time.monotonic() - index.used_at > IDLE_SECONDS:
                    rows -= self._loaded.pop(user).size
