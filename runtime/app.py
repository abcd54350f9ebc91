"""The web application: one port for the page, the socket and the API."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import Lifespan

from runtime import page
from runtime.access.keyring import Keyring
from runtime.api import agents, memory, traces, transfer
from runtime.dashboards import metrics
from runtime.guard import Guard
from runtime.realtime import endpoint
from runtime.services import Services
from runtime.settings import Settings


def create_app(settings: Settings, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """Only the page is served until `attach` is called."""
    # FastAPI's documentation pages load their scripts from the internet; /openapi.json does not.
    app = FastAPI(title="Clarion", version=version("clarion"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, settings=settings)
    for module in (endpoint, agents, metrics, memory, transfer, traces, page):
        app.include_router(module.router)
    return app


def attach(app: FastAPI, services: Services) -> None:
    app.state.memory, app.state.services = services.memory, services
    app.state.metrics = metrics.observe(services)
    app.state.keyring = Keyring(services.memory.database)
