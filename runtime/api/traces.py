"""`/traces`."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from runtime.api.memory import user_of
from runtime.trace import KEPT, percentiles

router = APIRouter()


@router.get("/traces")
async def traces(
    request: Request, user_id: str | None = None, limit: Annotated[int, Query(ge=0, le=KEPT)] = 50
) -> dict[str, Any]:
    """The user's latest turns, newest first, and each stage's percentiles over all of theirs that are kept."""
    turns = request.app.state.services.traces.of(user_of(request, user_id))
    return {"traces": [trace.to_json() for trace in turns[:limit]], "percentiles": percentiles(turns)}
