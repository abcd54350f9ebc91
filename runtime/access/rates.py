"""Limits on how fast."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from runtime.access import limits
from runtime.access.refusal import Denied


class Bucket:
    """Starts with `burst`, and fills up again by `rate` a second."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst, self._left, self._at = rate, burst, burst, time.monotonic()

    @property
    def full(self) -> bool:
        return self._level(time.monotonic()) >= self._burst

    def take(self, amount: float = 1) -> bool:
        now = time.monotonic()
        self._left, self._at = self._level(now), now
        if enough := self._left >= amount:
            self._left -= amount
        return enough

    def _level(self, now: float) -> float:
        return min(self._left + (now - self._at) * self._rate, self._burst)


class Requests:
    """Each client's requests in progress, and the rate of those that run side by side."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._running: Counter[str] = Counter()
        self._buckets: dict[str, Bucket] = {}

    @contextmanager
    def one(self, client: str) -> Iterator[None]:
        running = self._running[client]
        if running >= limits.REQUESTS_AT_ONCE:
            raise Denied(429, f"A client may have at most {limits.REQUESTS_AT_ONCE} requests in progress.")
        if running >= limits.UNMETERED_AT_ONCE and not self._bucket(client).take():
            raise Denied(429, f"A client may make at most {self._rate} requests a second side by side.")
        self._running[client] += 1
        try:
            yield
        finally:
            self._running[client] -= 1
            if not self._running[client]:
                del self._running[client]

    def _bucket(self, client: str) -> Bucket:
        if client not in self._buckets:
            self._buckets = {other: bucket for other, bucket in self._buckets.items() if not bucket.full}
            self._buckets[client] = Bucket(self._rate, limits.BURST_S * self._rate)
        return self._buckets[client]
