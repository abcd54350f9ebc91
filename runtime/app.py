"""The web application: one port for the page, the socket and the API."""

import gc
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import Lifespan

from memory.records import InvalidInput
from runtime import page
from runtime.access.keyring import Keyring
from runtime.api import agents, identity, memory, traces, transfer
from runtime.dashboards import metrics
from runtime.guard import Guard
from runtime.realtime import endpoint
from runtime.services import Services, open_services
from runtime.settings import Settings
from runtime.tools.config import read_config

# Each is imported only if its setting is given. Its `prepare` checks the flags and takes its port.
_EXTRAS = {
    "otlp_url": "runtime.dashboards.otlp",
    "twilio_url": "runtime.twilio.server",
    "wyoming_user": "runtime.wyoming.server",
}


def create_app(settings: Settings, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """Only the page is served until `attach` is called."""
    # FastAPI's documentation pages load their scripts from the internet; /openapi.json does not.
    app = FastAPI(title="Clarion", version=version("clarion"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, settings=settings)
    for module in (endpoint, agents, metrics, identity, memory, transfer, traces, page):
        app.include_router(module.router)
    return app


@asynccontextmanager
async def running(app: FastAPI, settings: Settings) -> AsyncIterator[Services]:
    """Loads the models and starts what the flags ask for. Mistakes in them are found before the loading."""
    extras = [import_module(module).prepare(settings) for flag, module in _EXTRAS.items() if getattr(settings, flag)]
    if settings.mcp_config:
        read_config(settings.mcp_config)
    async with open_services(settings) as services, AsyncExitStack() as stack:
        if settings.language not in services.stt.languages:
            raise InvalidInput("--language must be a code that the recogniser knows, such as en or de.")
        for start in extras:
            await stack.enter_async_context(start(services))
        attach(app, services)
        gc.freeze()  # or each full collection would walk the libraries' objects in the middle of a turn
        stack.callback(gc.unfreeze)  # or soxr reports a leak as the process ends
        yield services


def attach(app: FastAPI, services: Services) -> None:
    app.state.memory, app.state.services = services.memory, services
    app.state.metrics = metrics.observe(services)
    app.state.keyring = Keyring(services.memory.database)
