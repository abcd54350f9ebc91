"""`/metrics`."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder

from runtime.services import Services
from runtime.trace import Trace

BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1, 1.5, 2, 3, 5, 10, 30)
router = APIRouter()


def observe(services: Services) -> CollectorRegistry:
    """A registry that follows these services from now on."""
    registry = CollectorRegistry()
    stages = Histogram("clarion_stage_seconds", "How long a stage took.", ["stage"], buckets=BUCKETS, registry=registry)
    turns = Counter("clarion_turns", "Replies, by how they ended.", ["status", "input"], registry=registry)
    failures = Counter("clarion_deep_failures", "Replies in which the deep model failed.", registry=registry)
    Gauge("clarion_callers", "Open conversations.", registry=registry).set_function(lambda: services.callers)
    ProcessCollector(registry=registry)

    def record(trace: Trace) -> None:
        turns.labels(trace.status, "speech" if trace.spoken else "text").inc()
        failures.inc(bool(trace.deep_error))
        for span in trace.spans:
            if not span.cancelled:
                stages.labels(span.stage).observe(span.end - span.start)

    services.traces.observers.append(record)
    return registry


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Stage timings and counts over all users, in Prometheus's format."""
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(request.app.state.metrics), media_type=media_type)
