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
from memory.records import MAX_NAME, Exchange, Filters
from memory.service import MemoryService
from runtime.api import memory_shapes as shapes
from runtime.api.memory import Route, user_of
from runtime.tools.memory_tools import Asker, Id

_RECALLED, _HISTORY = 10, 100  # memories
_LONGEST_QUERY = 2000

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
    given: list[Id] | None = Field(
        None, max_length=1000, description="The memories that the agent was given. The reply is forgotten with them."
    )


class Captured(BaseModel):
    memory_id: int | None = Field(description="Null for filler and housekeeping, which are not kept.")


@router.post("/capture")
async def capture(request: Request, body: Capture) -> Captured:
    """Keeps one exchange as a spoken turn's is kept: gated, and with the reply never taken for a fact."""
    memory: MemoryService = request.app.state.memory
    user, reply = user_of(request, body.user_id), envelope.unwrap(body.reply)
    given = await _given(memory, user, body) if reply else []
    exchange = Exchange(body.session_id, body.said, reply, timezone=body.timezone, given=given)
    kept = await asyncio.shield(memory.capture(user, exchange))
    return Captured(memory_id=kept.id if kept else None)


async def _given(memory: MemoryService, user: str, body: Capture) -> list[int]:
    """An agent has its session's history. Unless it says what else, it had what its user's message recalls."""
    ids = body.given or []
    if body.given is None and (said := envelope.unwrap(body.said)[-_LONGEST_QUERY:]):
        hits = await memory.recall(user, said, top_k=_RECALLED, timezone=body.timezone, facts_only=True)
        ids = [hit.memory.id for hit in hits]
    if body.session_id:
        _, history = await memory.page(user, Filters(conversation=body.session_id), limit=_HISTORY)
        ids = [*ids, *(one.id for one in history)]
    return ids
