"""Runs the application: listens at once, loads the models behind the page, and stops cleanly."""

import asyncio
import gc
import os
import socket
import ssl
import sys
import traceback
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import uvicorn
from fastapi import FastAPI

from llm_adapters.protocol import AdapterError
from memory.records import StoreError
from runtime.access import connections
from runtime.app import attach, create_app
from runtime.extras import Extras
from runtime.realtime.inbound import LARGEST_MESSAGE
from runtime.services import open_services
from runtime.settings import Settings


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would close every socket at once. A second Ctrl-C still does."""
        for server in self.servers:
            server.close()
        assert isinstance(self.config.app, FastAPI)
        if services := getattr(self.config.app.state, "services", None):
            await services.stopping.drain(lambda: self.force_exit)
        await super().shutdown(sockets)


def serve(settings: Settings, listener: socket.socket, tls: ssl.SSLContext | None = None) -> None:
    host, port = listener.getsockname()[:2]
    scheme = "https" if tls else "http"
    url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"

    async def load(app: FastAPI, stack: AsyncExitStack) -> None:
        try:
            extras = Extras(settings)
            attach(app, await stack.enter_async_context(open_services(settings)))
            await stack.enter_async_context(extras.running(app.state.services))
        except (AdapterError, StoreError, OSError, ValueError) as error:
            _abort(f"Error: {error}")
        except Exception:
            _abort(traceback.format_exc())
        gc.freeze()  # or each full collection would walk the libraries' objects in the middle of a turn
        print(f"Clarion is ready at {url}", flush=True)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        print("Loading the models. The first start downloads about 1.6 GB.", file=sys.stderr)
        async with AsyncExitStack() as stack:
            loading = asyncio.create_task(load(app, stack))
            yield
            if not loading.done():
                _abort("Stopped while loading.")

    Server(configure(create_app(settings, lifespan), tls)).run([listener])


def configure(app: FastAPI, tls: ssl.SSLContext | None = None) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        loop="uvloop",
        http=connections.Http,
        ws=connections.WebSocket,
        ssl_context_factory=(lambda *_: tls) if tls else None,
        log_level="warning",  # the access log would hold users' queries
        ws_max_size=4 * LARGEST_MESSAGE,  # above ours, so that an oversized message gets an error and not a hang-up
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=10,
    )


def _abort(message: str) -> None:
    """Nothing has been served yet, and a thread that is downloading cannot be stopped any other way."""
    print(message, file=sys.stderr, flush=True)
    os._exit(1)
