"""The Wyoming port. The protocol has no authentication, so it serves one user, and only to listed addresses."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from functools import partial
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from socket import socket

import click
import tzlocal
from wyoming.error import Error
from wyoming.event import async_write_event

from memory.drafts import check_name
from memory.records import InvalidInput
from runtime.access.listening import listen
from runtime.call import Caller, Refused
from runtime.services import Services
from runtime.settings import Settings
from runtime.wyoming import inbound
from runtime.wyoming.agent import Agent
from runtime.wyoming.connection import Connection

MOST_CONNECTIONS = 32
IDLE_S = 120
Networks = list[IPv4Network | IPv6Network]


def prepare(settings: Settings) -> Callable[[Services], AbstractAsyncContextManager[None]]:
    assert settings.wyoming_user
    check_name("--wyoming-user", settings.wyoming_user)
    try:
        entries = settings.wyoming_allow.strip(", ").split(",")
        allowed = [ip_network(entry.strip(), strict=False) for entry in entries]
    except ValueError as error:
        raise InvalidInput(f"--wyoming-allow takes addresses or networks with commas: {error}.") from None
    listener = listen(_host(allowed), settings.wyoming_port, "--wyoming-port")
    click.echo(f"Wyoming is on port {listener.getsockname()[1]}, for {settings.wyoming_allow}.", err=True)
    return partial(_serving, settings.wyoming_user, allowed, listener)


def _host(allowed: Networks) -> str:
    """Loopback, unless another machine is listed."""
    versions = {network.version for network in allowed}
    if all(network.is_loopback for network in allowed):
        return "127.0.0.1" if 4 in versions else "::1"
    return "::" if 6 in versions else "0.0.0.0"


class _Port:
    def __init__(self, services: Services, user: str, allowed: Networks) -> None:
        self.agent = Agent(services)
        self.open: set[asyncio.Task[None]] = set()
        self._services, self._allowed = services, allowed
        self._home = Caller(user, timezone=tzlocal.get_localzone_name())

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self.open.add(task)
        task.add_done_callback(self.open.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, UnicodeError):  # gone, silent, or sent a broken string
            try:
                self._admit(writer)
                await self._converse(reader, writer)
            except Refused as refusal:
                await async_write_event(Error(str(refusal), refusal.code).event(), writer)

    def _admit(self, writer: asyncio.StreamWriter) -> None:
        if not (peer := writer.get_extra_info("peername")):
            raise ConnectionError
        address = getattr(ip_address(peer[0]), "ipv4_mapped", None) or ip_address(peer[0])
        if not any(address in network for network in self._allowed):
            raise Refused("forbidden", f"{address} is not listed in --wyoming-allow.")
        if len(self.open) > MOST_CONNECTIONS:
            raise Refused("server_full", f"This port is at its limit of {MOST_CONNECTIONS} connections.")

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                connection = Connection(self._services, self.agent, self._home, writer, tasks)
                try:
                    while event := await asyncio.wait_for(inbound.read(reader), IDLE_S):
                        await connection.handle(event)
                finally:
                    connection.listener.clear()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None


@asynccontextmanager
async def _serving(user: str, allowed: Networks, listener: socket, services: Services) -> AsyncIterator[None]:
    port = _Port(services, user, allowed)
    agent = asyncio.create_task(port.agent.run())
    try:
        with closing(await asyncio.start_server(port.accept, sock=listener)):
            yield
    finally:
        tasks = [agent, *port.open]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
