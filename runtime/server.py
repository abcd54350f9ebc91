"""Runs the application: listens at once, loads the models behind the page, and stops cleanly."""

import asyncio
import os
import socket
import ssl
import sys
import traceback
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI
from huggingface_hub import try_to_load_from_cache

from llm_adapters.protocol import AdapterError
from memory.records import StoreError
from runtime.access import connections, limits, listening
from runtime.app import create_app, running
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
    async def load(app: FastAPI, stack: AsyncExitStack) -> None:
        try:
            await stack.enter_async_context(running(app, settings))
        except (AdapterError, StoreError, OSError, ValueError) as error:
            _abort(f"Error: {error}")
        except Exception:
            _abort(traceback.format_exc())
        print(f"Clarion is ready at {listening.url(listener, tls)}", flush=True)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        print(loading_notice(settings), file=sys.stderr)
        async with AsyncExitStack() as stack:
            loading = asyncio.create_task(load(app, stack))
            yield
            if not loading.done():
                _abort("Stopped while loading.")

    with suppress(KeyboardInterrupt):  # uvicorn raises it again once all has stopped in good order
        Server(configure(create_app(settings, lifespan), tls)).run([listener])


def configure(app: FastAPI, tls: ssl.SSLContext | None = None) -> uvicorn.Config:
    # Above our own limit, so that an oversized message gets an error and not a hang-up.
    return connections.configure(app, 4 * limits.MESSAGE_BYTES, tls)


def loading_notice(settings: Settings) -> str:
    """The size is that of the default models. Any other announces its own download."""
    default = settings.local_model == Settings.local_model and not settings.clara
    if default and not try_to_load_from_cache(settings.local_model, "model.safetensors"):
        return "Downloading the models, about 1.6 GB. Later starts need no network."
    return "Loading the models."


def _abort(message: str) -> None:
    """Nothing has been served yet, and a thread that is downloading cannot be stopped any other way."""
    print(message, file=sys.stderr, flush=True)
    os._exit(1)
