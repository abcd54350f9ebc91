"""Each finished turn as OpenTelemetry spans."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import StatusCode, Tracer, set_span_in_context

from memory.records import InvalidInput
from runtime.services import Services
from runtime.settings import Settings
from runtime.trace import Trace, now

PATH = "/v1/traces"
TIMEOUT_S = 3  # also how long a dead collector can hold up a shutdown


def prepare(settings: Settings) -> Callable[[Services], AbstractAsyncContextManager[None]]:
    if not (url := settings.otlp_url or "").startswith(("http://", "https://")):
        raise InvalidInput("--otlp-url must be a collector's HTTP address, such as http://localhost:4318.")
    return partial(_exporting, url)


@asynccontextmanager
async def _exporting(url: str, services: Services) -> AsyncIterator[None]:
    # Not the global provider: FastAPI and the MCP SDK would write requests, and so users' words, to that.
    provider = TracerProvider(resource=Resource.create({"service.name": os.getenv("OTEL_SERVICE_NAME", "clarion")}))
    exporter = OTLPSpanExporter(url.rstrip("/").removesuffix(PATH) + PATH, timeout=TIMEOUT_S)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    services.traces.observers.append(partial(_export, provider.get_tracer("clarion")))
    try:
        yield
    finally:
        await asyncio.to_thread(provider.shutdown)


def _export(tracer: Tracer, trace: Trace) -> None:
    offset = time.time() - now()

    def clock(moment: float) -> int:
        return round((moment + offset) * 1e9)

    facts = {"response_id": trace.id, "spoken": trace.spoken, "status": trace.status, "gate": trace.gate or "NONE"}
    attributes = {f"clarion.{name}": value for name, value in facts.items()}
    began = min([trace.zero, *(span.start for span in trace.spans)])
    turn = tracer.start_span("turn", Context(), attributes=attributes, start_time=clock(began))  # type: ignore[arg-type]
    if trace.status == "failed" or trace.deep_error:
        turn.set_status(StatusCode.ERROR, "The deep model failed." if trace.deep_error else "The reply failed.")
    inside = set_span_in_context(turn)
    for span in trace.spans:
        cancelled = {"clarion.cancelled": span.cancelled}
        tracer.start_span(span.stage, inside, attributes=cancelled, start_time=clock(span.start)).end(clock(span.end))
    turn.end(clock(now()))
