"""Refuses requests that a stranger's page could make, and holds the others until the models are warm."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK = ("localhost", "127.0.0.1", "::1")
PAGE = "/static/"
PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, {*LOOPBACK, *hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> JSONResponse | None:
        host, origin, path = (
            request.headers.get("host", "").lower(),
            request.headers.get("origin"),
            request.scope["path"],
        )
        is_page = path == "/" or path.startswith(PAGE)
        # Another site can point its own name at this machine, so the name must be one of ours.
        if _name(host) not in self._hosts:
            return JSONResponse({"detail": "This server does not answer to that Host."}, 421)
        # A tunnel makes the whole world look like loopback.
        if any(header in request.headers for header in PROXIED):
            return JSONResponse({"detail": "A server without keys refuses requests that came through a proxy."}, 403)
        cross_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
        if cross_site or (origin is not None and origin.lower().partition("://")[2] != host):
            return JSONResponse({"detail": "Requests from another site's page are refused."}, 403)
        if not is_page and not hasattr(request.app.state, "services"):
            return JSONResponse(
                {"status": "loading", "detail": "The models are still loading."}, 503, {"Retry-After": "1"}
            )
        return None


def _name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
