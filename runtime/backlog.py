"""One user's writes, made in order in the background. While the store fails they wait and are tried again.

All the user's calls share it, so what a call left unsaved still comes before whatever the next one does.
"""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from memory.records import StoreError

RETRY_S = 2
KEPT_S = 900
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Write:
    """`on_failure` is called once for each spell of failure, and `on_end` when it is made or given up."""

    make: Callable[[], Awaitable[object]]
    on_failure: Callable[[], None]
    on_end: Callable[[], object] | None = None
    expires: bool = True


class Backlog:
    def __init__(self) -> None:
        self.failing = False
        self.off_record: dict[str, bool] = {}  # by conversation, the switches that are waiting here
        self._writes: deque[tuple[Write, float]] = deque()
        self._warned: set[Callable[[], None]] = set()
        self._task: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def add(self, write: Write) -> None:
        self._writes.append((write, time.monotonic() + KEPT_S if write.expires else math.inf))
        self._start()

    async def flush(self, patience: float | None = None) -> None:
        """Returns once all are written, or the store has failed once more. Cancelling stops no write."""
        self._start()
        if self._task:
            await asyncio.wait([self._task], timeout=patience)

    def _start(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._writes and (not self._task or self._task.done()):
            # Not in a conversation's task group: a hang-up must not cancel it.
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._writes:
            write, deadline = self._writes[0]
            try:
                await write.make()
            except Exception as error:
                if isinstance(error, StoreError) and time.monotonic() < deadline:
                    self._wait(error)
                    return
                log.error("A part of a conversation was not saved (%s).", type(error).__name__)
            self._writes.popleft()
            if write.on_end:
                write.on_end()
        self.failing = False
        self._warned.clear()

    def _wait(self, error: StoreError) -> None:
        self._timer = asyncio.get_running_loop().call_later(RETRY_S, self._start)
        if not self.failing:
            self.failing = True
            log.error("A conversation is waiting to be saved: %s", error)
        for warn in {write.on_failure for write, _ in self._writes} - self._warned:
            self._warned.add(warn)
            warn()
