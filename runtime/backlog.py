"""A conversation's writes, made in order in the background. While the store fails they wait and are tried again."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable

from memory.records import StoreError

RETRY_S = 2
KEPT_S = 900
log = logging.getLogger(__name__)
Write = Callable[[], Awaitable[object]]


class Backlog:
    def __init__(self, on_failure: Callable[[], None]) -> None:
        """`on_failure` is called once for each spell of failure."""
        self.failing = False
        self._on_failure = on_failure
        self._writes: deque[tuple[Write, float]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def add(self, write: Write) -> None:
        self._writes.append((write, time.monotonic() + KEPT_S))
        self._start()

    async def flush(self) -> None:
        """Returns once all are written, or the store has failed once more."""
        self._start()
        if self._task:
            await asyncio.wait([self._task])

    async def settle(self) -> None:
        """Flush, and give up on whatever is left."""
        await self.flush()
        self._writes.clear()
        self.failing = False

    def _start(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._writes and (not self._task or self._task.done()):
            # Not in the conversation's task group: a hang-up must not cancel it.
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._writes:
            write, deadline = self._writes[0]
            try:
                await write()
            except Exception as error:
                if isinstance(error, StoreError) and time.monotonic() < deadline:
                    self._wait(error)
                    return
                log.error("A part of a conversation was not saved (%s).", type(error).__name__)
            self._writes.popleft()
        self.failing = False

    def _wait(self, error: StoreError) -> None:
        self._timer = asyncio.get_running_loop().call_later(RETRY_S, self._start)
        if not self.failing:
            self.failing = True
            log.error("A conversation is waiting to be saved: %s", error)
            self._on_failure()
