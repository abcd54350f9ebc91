"""Replicas of the same application under Ray Serve: `serve run runtime.cluster:application replicas=2`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from ray import serve

from runtime.access import limits
from runtime.commands.serve import command, prepare_environment
from runtime.settings import Settings

_SHAPE = {"replicas": 2, "cpus": 2, "gpus": 0}
_NOT_HERE = ("host", "port", "tls", "tls_cert", "tls_key", "twilio_url", "wyoming_user")


def application(arguments: Mapping[str, Any]) -> Any:
    """Takes `replicas`, the `cpus` and `gpus` of each, and the flags of `clarion serve` by name."""
    given = {name.replace("-", "_"): value for name, value in arguments.items()}
    replicas, cpus, gpus = (given.pop(name, default) for name, default in _SHAPE.items())
    if unfit := [name for name in given if name in _NOT_HERE]:
        raise ValueError(f"{unfit[0]} does not apply to a replica: Ray's proxy does the listening.")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    _settings(flags)  # a mistake is reported here, and not by each replica

    def build() -> FastAPI:
        return _replica(flags)  # on its own machine, with that machine's variables and folders

    @serve.deployment(
        num_replicas=int(replicas),
        ray_actor_options={"num_cpus": float(cpus), "num_gpus": float(gpus)},
        max_ongoing_requests=limits.CONNECTIONS,  # a socket counts for as long as it is open
        graceful_shutdown_timeout_s=60,
        logging_config={"enable_access_log": False},  # it would hold users' queries
    )
    @serve.ingress(build)
    class Clarion:
        pass

    return Clarion.bind()  # type: ignore[attr-defined]


def _settings(flags: list[str]) -> Settings:
    return Settings(**command.make_context("serve", list(flags)).params)


def _replica(flags: list[str]) -> FastAPI:
    prepare_environment()
    from runtime.access.listening import check_database
    from runtime.app import create_app, running

    settings = _settings(flags)
    if not (settings.database or "").startswith("postgres"):
        raise ValueError("Replicas share their memory through PostgreSQL: set CLARION_DATABASE or database=URL.")
    check_database(settings, exposed_at="Ray's proxy")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        """Ray sends a replica no caller until it has started, so it loads first."""
        async with running(app, settings):
            yield

    return create_app(settings, lifespan)
