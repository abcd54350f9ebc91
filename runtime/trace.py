"""Where each turn's time went. A trace holds no words."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from memory.records import Verdict

KEPT = 2000
MOST_SPANS = 80


def now() -> float:
    return asyncio.get_running_loop().time()


@dataclass
class Span:
    stage: str
    start: float
    end: float
    cancelled: bool = False


@dataclass
class Trace:
    """Times are the event loop's. `zero` is the end of the user's speech, or the request for a typed turn."""

    user: str
    conversation_id: str
    id: str = ""
    zero: float = 0.0
    committed: float = 0.0
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    spoken: bool = False
    status: str = "in_progress"
    gate: str | None = None
    deep_error: str | None = None
    spans: deque[Span] = field(default_factory=lambda: deque(maxlen=MOST_SPANS))

    def add(self, stage: str, start: float, end: float | None = None) -> None:
        self.spans.append(Span(stage, start, now() if end is None else end))

    @contextmanager
    def span(self, stage: str) -> Iterator[None]:
        start, cancelled = now(), False
        try:
            yield
        except (asyncio.CancelledError, GeneratorExit):
            cancelled = True
            raise
        finally:
            self.spans.append(Span(stage, start, now(), cancelled))

    def add_gate(self, verdict: Verdict) -> None:
        self.gate = "SEARCH" if verdict.search else "FILLER"
        start = now() - sum(verdict.timings.values())
        for tier, seconds in verdict.timings.items():
            self.add(f"gate_{tier}", start, start + seconds)
            start += seconds

    def withdraw(self) -> None:
        """The user went on, so all the work so far was for nothing."""
        for span in self.spans:
            span.cancelled = True

    def to_json(self) -> dict[str, Any]:
        spans = [
            {
                "stage": span.stage,
                "start_ms": round(1000 * (span.start - self.zero), 1),
                "end_ms": round(1000 * (span.end - self.zero), 1),
                "speculative": span.start < self.committed
                and span.stage not in ("end_of_turn", "first_audio", "played"),
                "cancelled": span.cancelled,
            }
            for span in sorted(self.spans, key=lambda span: span.start)
        ]
        facts = {name: getattr(self, name) for name in ("id", "conversation_id", "spoken", "status", "gate")}
        return facts | {"at": self.at.isoformat(), "deep_error": self.deep_error, "spans": spans}


class Traces:
    """The latest turns of all callers. `observers` are given each trace once, when its last stage is over."""

    def __init__(self) -> None:
        self.observers: list[Callable[[Trace], None]] = []
        self._recent: deque[Trace] = deque(maxlen=KEPT)

    def add(self, trace: Trace) -> None:
        self._recent.append(trace)

    def finish(self, trace: Trace) -> None:
        for observer in self.observers:
            observer(trace)

    def played(self, user: str, trace_id: str, delay_s: float) -> None:
        """The client says how long its first audio took to reach the loudspeaker."""
        for trace in (trace for trace in self._recent if (trace.user, trace.id) == (user, trace_id)):
            for sent in [span.end for span in trace.spans if span.stage == "first_audio"]:
                trace.add("played", sent, sent + delay_s)

    def of(self, user: str) -> list[Trace]:
        """Newest first."""
        return [trace for trace in reversed(self._recent) if trace.user == user]


def percentiles(traces: Sequence[Trace]) -> dict[str, dict[str, float]]:
    """How long each stage took, in milliseconds, leaving out cancelled work."""
    took: dict[str, list[float]] = {}
    for span in (span for trace in traces for span in trace.spans if not span.cancelled):
        took.setdefault(span.stage, []).append(1000 * (span.end - span.start))
    return {
        stage: {"count": len(times)} | {f"p{q}": round(float(np.percentile(times, q)), 1) for q in (50, 95, 99)}
        for stage, times in took.items()
    }
