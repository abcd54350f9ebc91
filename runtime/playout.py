"""Sends a reply's audio just ahead of the loudspeaker, so that it can be paused and what was heard is known."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from runtime.trace import now
from voice.audio import Samples

CHUNK_S = 0.04
LEAD_S = 0.1


@dataclass
class Timeline:
    """Each clause, with the seconds that it lasts."""

    clauses: list[tuple[str, float]] = field(default_factory=list)

    def words_until(self, seconds: float) -> str:
        """A clause that was cut off is taken to be spoken at an even pace."""
        heard = []
        for text, length in self.clauses:
            if seconds < length:
                heard.append(text[: text.rfind(" ", 0, round(len(text) * max(seconds, 0) / length) + 1) + 1])
                break
            heard.append(text)
            seconds -= length
        return " ".join(heard).strip()


class Playout:
    def __init__(self, rate: int, send: Callable[[Samples], None]) -> None:
        self.timeline = Timeline()
        self.silent_at = 0.0
        self._rate, self._send = rate, send
        self._sent_s = 0.0
        self._unpaused = asyncio.Event()
        self._unpaused.set()

    @property
    def heard_s(self) -> float:
        return self._sent_s - max(self.silent_at - now(), 0)

    def pause(self) -> None:
        self._unpaused.clear()

    def resume(self) -> None:
        self._unpaused.set()

    async def ready(self) -> None:
        """Wait until the loudspeaker needs more."""
        await asyncio.sleep(max(self.silent_at - LEAD_S - now(), 0))
        await self._unpaused.wait()

    async def play(self, text: str, samples: Samples) -> None:
        self.timeline.clauses.append((text, len(samples) / self._rate))
        size = round(CHUNK_S * self._rate)
        for start in range(0, len(samples), size):
            if start:
                await self.ready()
            chunk = samples[start : start + size]
            self._send(chunk)
            self._sent_s += len(chunk) / self._rate
            self.silent_at = max(self.silent_at, now()) + len(chunk) / self._rate
