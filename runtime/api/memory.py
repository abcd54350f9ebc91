"""The memory over HTTP."""

import json
import logging
import time
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from llm_adapters.protocol import AdapterError
from memory import excerpts, prompts
from memory.records import Erasure, Hit, InvalidInput, NewMemory, StoreError, UnknownMemory
from memory.service import MemoryService
from runtime import guard
from runtime.api import memory_shapes as shapes

log = logging.getLogger(__name__)

_STATUS: dict[type[Exception], int] = {InvalidInput: 422, UnknownMemory: 404, StoreError: 503, AdapterError: 503}
_SEARCH_OPTIONS = {"top_k", "min_score", "dialogue", "timezone", "facts_only", "signals", "associate", "wander"}
_PREVIEW = 100


class Route(APIRoute):
    """Turns the memory's errors into `{"detail": cause}`, and never echoes what was sent."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explained(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                causes = (f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors()[:5])
                raise HTTPException(422, "; ".join(causes).encode(errors="replace").decode()) from None
            except tuple(_STATUS) as error:
                if isinstance(error, StoreError):
                    log.error("%s", error.in_full)
                status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
                raise HTTPException(status, str(error)) from None

        return explained


router = APIRouter(tags=["memory"], route_class=Route)


def user_of(request: Request, given: str | None = None) -> str:
    """Whose memory a request is for. Every route asks here."""
    return guard.user_of(request, given or request.query_params.get("user_id"))


def _memory(request: Request) -> MemoryService:
    service: MemoryService = request.app.state.memory
    return service


def _ms(since: float) -> float:
    return round(1000 * (time.perf_counter() - since), 2)


@router.get("/health", response_model_exclude_none=True)
async def health(request: Request, user_id: str | None = None) -> shapes.Health:
    """Answers once every model is warm. The count is the asking user's, and is left out once keys exist."""
    memory = _memory(request)
    total = await memory.count(user_of(request, user_id)) if guard.key_of(request) else None
    return shapes.Health(total_memories=total, model=memory.model_name, timestamp=datetime.now(UTC).isoformat())


@router.get("/stats")
async def stats(request: Request, user_id: str | None = None) -> shapes.Statistics:
    memory, user = _memory(request), user_of(request, user_id)
    found = await memory.stats(user)
    return shapes.Statistics(
        total_memories=found.total,
        embedding_dimension=found.dimension,
        storage_directory=str(memory.data),
        compression_rate=found.compression_rate,
        model_name=memory.model_name,
        pending=found.pending,
        mood=await memory.mood(user),
    )


@router.post("/store")
async def store(request: Request, body: shapes.Store) -> shapes.Stored:
    """Keeps the text, ungated. It is on disk and can be recalled when this returns."""
    memory, user = _memory(request), user_of(request, body.user_id)
    new = NewMemory(body.text, body.role, body.session_id, None, body.metadata or {}, body.durability, body.supersedes)
    stored = await memory.store(user, new)
    shape = await memory.shape(user, stored)
    return shapes.Stored(memory_id=stored.id, mse_loss=stored.mse_loss, shape=shape, message="Memory stored.")


@router.post("/retrieve")
async def retrieve(request: Request, body: shapes.Retrieve) -> shapes.Retrieved:
    """The most relevant memories, best first, with a summary of the best of them."""
    memory, user, began = _memory(request), user_of(request, body.user_id), time.perf_counter()
    options = body.model_dump(include=_SEARCH_OPTIONS)
    hits, associations = await memory.search(user, body.query, filters=body.filters, **options)
    search_ms, began = _ms(began), time.perf_counter()
    used = [hit for hit in hits if not hit.memory.superseded_by or hit is hits[0]][: body.gen_top_k]
    if memory.clara:
        summary = "".join([piece async for piece in memory.answer(user, body.query, used, body.max_tokens or 64)])
    else:
        summary = prompts.summary(used, body.query, body.max_tokens or 200)
    debug = None
    if body.debug:
        debug = shapes.Debug(
            query=body.query,
            search_time_ms=search_ms,
            generate_time_ms=_ms(began),
            total_memories=await memory.count(user),
            searched=len(hits),
            used_for_generation=len(used),
            memory_scores=[_score(hit) for hit in hits],
        )
    return shapes.Retrieved(
        summary=summary.strip(),
        memories=[shapes.Scored.of_hit(hit) for hit in hits],
        associations=[*map(shapes.Linked.of_hit, associations)],
        formatted=prompts.formatted([*hits, *(hit for hit in associations if hit not in hits)], body.timezone),
        has_memories=bool(hits),
        debug=debug,
    )


def _score(hit: Hit) -> shapes.Score:
    preview = hit.memory.text[:_PREVIEW]
    return shapes.Score(id=hit.memory.id, score=hit.score, text_preview=preview, latent_score=hit.latent_score)


@router.post("/classify")
async def classify(request: Request, body: shapes.Classify) -> shapes.Classified:
    """Whether the text is worth a search. `raw_output` names the tier that decided."""
    user_of(request, body.user_id)
    began = time.perf_counter()
    verdict = await _memory(request).classify(body.text)
    label: Any = "SEARCH" if verdict.search else "FILLER"
    return shapes.Classified(classification=label, raw_output=f"{label} ({verdict.tier})", time_ms=_ms(began))


@router.post("/enrich")
async def enrich(request: Request, body: shapes.Enrich) -> shapes.Enriched:
    """The text's emotions, topic and, if it is long, summary. Filler gets nulls."""
    user_of(request, body.user_id)
    memory, began = _memory(request), time.perf_counter()
    found = asdict(await memory.enrich(body.text, body.max_summary_tokens or body.max_tokens or 48))
    return shapes.Enriched(**found, raw_output=json.dumps(found), time_ms=_ms(began))


@router.get("/memories")
async def memories(request: Request, asked: Annotated[shapes.Listing, Query()]) -> shapes.Page:
    """Newest first, by when they were said."""
    paging = asked.model_dump(include={"limit", "offset", "timezone"})
    total, found = await _memory(request).page(user_of(request, asked.user_id), asked.filters, **paging)
    return shapes.Page(total=total, offset=asked.offset, limit=asked.limit, memories=[*map(shapes.Shown.of, found)])


@router.get("/facts")
async def facts(request: Request, asked: Annotated[shapes.Paging, Query()]) -> shapes.Facts:
    """The current facts, the latest first, each with the memories that it came from."""
    total, found = await _memory(request).facts(user_of(request, asked.user_id), asked.limit, asked.offset)
    return shapes.Facts(total=total, offset=asked.offset, limit=asked.limit, facts=[*map(shapes.ShownFact.of, found)])


@router.get("/memories/facets")
async def facets(request: Request, user_id: str | None = None) -> dict[str, dict[str, int]]:
    """The commonest emotions, topics, tags and sources, with their counts."""
    return await _memory(request).facets(user_of(request, user_id))


@router.get("/memories/{memory_id}")
async def detail(request: Request, memory_id: int, user_id: str | None = None) -> shapes.Detail:
    """One memory, with what it replaced and what it is linked to."""
    memory, user = _memory(request), user_of(request, user_id)
    found = await memory.get(user, memory_id)
    earlier = [shapes.Shown.of(old) for old in await memory.earlier(user, memory_id)]
    related = [shapes.Linked.of_hit(hit) for hit in await memory.related(user, found)]
    return shapes.Detail.of(found, earlier_versions=earlier, related=related, lines=excerpts.pieces(found))


@router.patch("/memories/{memory_id}")
async def edit(request: Request, memory_id: int, body: shapes.Edit) -> shapes.Shown:
    """The memory keeps its id, and its old wording becomes an earlier version."""
    durability = body.durability or {True: "permanent", False: "standard", None: None}[body.pinned]
    user = user_of(request, body.user_id)
    return shapes.Shown.of(await _memory(request).edit(user, memory_id, text=body.text, durability=durability))


@router.delete("/memories/{memory_id}")
async def delete(request: Request, memory_id: int, user_id: str | None = None) -> shapes.Forgotten:
    """Erase it and what drew on it. Its earlier versions stay, outdated."""
    memory, user = _memory(request), user_of(request, user_id)
    erasure = await memory.erasure(user, [(await memory.get(user, memory_id)).id], earlier_versions=False)
    return shapes.Forgotten.done(await memory.erase(user, erasure))


@router.post("/forget")
async def forget(request: Request, body: shapes.Forget) -> shapes.Forgotten:
    """Erase by description, by ids, or everything that the user has."""
    memory, user = _memory(request), user_of(request, body.user_id)
    erasure = await _planned(memory, user, body)
    if body.dry_run:
        return shapes.Forgotten.planned(erasure)
    if body.confirmation not in (None, erasure.confirmation):
        raise HTTPException(409, "This would now erase something other than what was confirmed, so nothing was erased.")
    return shapes.Forgotten.done(await memory.erase(user, erasure, allow_reimport=body.allow_reimport))


async def _planned(memory: MemoryService, user: str, body: shapes.Forget) -> Erasure:
    if [bool(body.query and body.query.strip()), body.ids is not None, body.everything].count(True) != 1:
        raise InvalidInput("Give exactly one of query, ids and everything.")
    if body.lines is not None and len(body.ids or ()) != 1:
        raise InvalidInput("lines goes with exactly one id.")
    if body.everything:
        return await memory.erasure_of_all(user)
    if body.ids is None:
        return await memory.erasure_of(user, body.query or "", body.timezone, guess=False)
    return await memory.erasure(user, body.ids, lines=body.lines or (), earlier_versions=body.earlier_versions)
