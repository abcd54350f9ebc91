"""The memory for other agents: `/mcp`, and `/capture` for their finished turns."""

import asyncio
import importlib
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.types import ASGIApp, Receive, Scope, Send

from memory import envelope
from memory.periods import zone
from memory.records import MAX_NAME, Exchange
from runtime.api import memory_shapes as shapes
from runtime.api.memory import Route, user_of
from runtime.tools.memory_tools import Asker

router = APIRouter(tags=["agents"], route_class=Route)


class _Delegated(Response):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


@router.post("/mcp", include_in_schema=False)
async def mcp(
    request: Request, user_id: Annotated[str | None, Query(max_length=MAX_NAME)] = None, timezone: str = "UTC"
) -> Response:
    asker = Asker(user_of(request, user_id), timezone, "note", "mcp")
    zone(timezone)
    served = await asyncio.to_thread(importlib.import_module, "runtime.tools.served")
    return _Delegated(partial(served.answer, request.app.state.memory, asker))


class Capture(shapes.ForUser):
    said: shapes.Text = Field(description="The user's message. Channel metadata and recalled blocks are taken out.")
    reply: shapes.Text = ""
    session_id: str | None = Field(None, max_length=MAX_NAME)
    timezone: str = Field("UTC", max_length=64)


class Captured(BaseModel):
    memory_id: int | None = Field(description="Null for filler and housekeeping, which are not kept.")


@router.post("/capture")
async def capture(request: Request, body: Capture) -> Captured:
    """Keeps one exchange as a spoken turn's is kept: gated, and with the reply never taken for a fact."""
    exchange = Exchange(body.session_id, body.said, envelope.unwrap(body.reply), timezone=body.timezone)
    kept = await asyncio.shield(request.app.state.memory.capture(user_of(request, body.user_id), exchange))
    return Captured(memory_id=kept.id if kept else None)
