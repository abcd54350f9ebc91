"""The one thread that runs the local model, and the order in which it takes work."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from llm_adapters.beacon import PATIENCE_S, Beacon
from llm_adapters.protocol import AdapterError

T = TypeVar("T")


@dataclass
class _Job:
    work: Callable[[], Any]
    future: Future[Any] = field(default_factory=Future)

    def run(self) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                self.future.set_result(self.work())
            except BaseException as error:  # it belongs to the caller; the thread serves the next job
                self.future.set_exception(error)


class Scheduler:
    """Runs short jobs one at a time: live ones in the order given, background ones when no turn is live.

    Long work comes as one job per step, so callers take turns and a cancelled caller costs one step at most.
    Under constant callers, one background job is let through every `patience` seconds.
    """

    def __init__(self, patience: float = PATIENCE_S, beacon: Beacon | None = None) -> None:
        self._patience, self._beacon = patience, beacon
        self._live: deque[_Job] = deque()
        self._background: deque[_Job] = deque()
        self._overdue_at = 0.0
        self._turns = 0
        self._idlers: set[Future[None]] = set()
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._serve, name="language-model", daemon=True)
        self._thread.start()

    @property
    def wanted(self) -> bool:
        """Whether a live job is waiting, so that a long background one can give way."""
        return bool(self._live) or self._closed

    def submit(self, work: Callable[[], T], *, background: bool = False) -> Future[T]:
        """Queue `work` from any thread."""
        job = _Job(work)
        with self._changed:
            if self._closed:
                raise AdapterError("The local model has been shut down.")
            if not self._background:
                self._overdue_at = time.monotonic() + self._patience
            (self._background if background else self._live).append(job)
            self._changed.notify()
        return job.future

    async def run(self, work: Callable[[], T], *, background: bool = False) -> T:
        """Return what `work` returns. If cancelled, a queued job never starts and a running one ends unheard."""
        return await asyncio.wrap_future(self.submit(work, background=background))

    @contextmanager
    def live(self) -> Iterator[None]:
        """Hold background work back while a turn is in progress. Any number of callers may hold it at once."""
        with self._changed:
            self._turns += 1
            self._signal()
        try:
            yield
        finally:
            with self._changed:
                self._turns -= 1
                self._signal()
                while self._idlers and not self._turns:
                    _Job(lambda: None, self._idlers.pop()).run()
                self._changed.notify()

    async def idle(self) -> None:
        """Return when no turn is live, or after `patience` seconds."""
        idler: Future[None] = Future()
        with self._changed:
            if not self._turns:
                return
            self._idlers.add(idler)
        try:
            await asyncio.wait([asyncio.wrap_future(idler)], timeout=self._patience)
        finally:
            with self._changed:
                self._idlers.discard(idler)

    def close(self) -> None:
        """Cancel what is queued and wait for the running job."""
        with self._changed:
            self._closed = True
            for job in (*self._live, *self._background):
                job.future.cancel()
            self._changed.notify()
        self._thread.join()

    def _signal(self) -> None:
        if self._beacon:
            self._beacon.show(self._turns > 0)

    def _serve(self) -> None:
        while job := self._next():
            job.run()
            del job  # or its tensors would live until the next one

    def _next(self) -> _Job | None:
        with self._changed:
            while not self._closed:
                wait = self._overdue_at - time.monotonic()
                if self._background and (wait <= 0 or not (self._turns or self._live)):
                    self._overdue_at = time.monotonic() + self._patience
                    return self._background.popleft()
                if self._live:
                    return self._live.popleft()
                self._changed.wait(wait if self._background else None)
        return None
