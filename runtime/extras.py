"""What is off unless asked for: the phone port, the Wyoming port and the export of spans."""

import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from runtime.services import Services
from runtime.settings import Settings


class Extras:
    def __init__(self, settings: Settings) -> None:
        """Checks the flags and takes the ports, so that a mistake raises `ValueError` before any model is loaded."""
        self._settings = settings
        if settings.otlp_url and not settings.otlp_url.startswith(("http://", "https://")):
            raise ValueError("--otlp-url must be a collector's HTTP address, such as http://localhost:4318.")
        if settings.twilio_url:
            from runtime.twilio.account import Account

            Account.of(settings)
            self._phone = _listen("--twilio-port", settings.host, settings.twilio_port)
        if settings.wyoming_user:
            from runtime.wyoming.server import allowed_networks

            allowed = allowed_networks(settings)
            only_local, only_ipv4 = all(n.is_loopback for n in allowed), all(n.version == 4 for n in allowed)
            host = "127.0.0.1" if only_local else "0.0.0.0" if only_ipv4 else "::"
            self._wyoming = _listen("--wyoming-port", host, settings.wyoming_port)

    @asynccontextmanager
    async def running(self, services: Services) -> AsyncIterator[None]:
        settings = self._settings
        async with AsyncExitStack() as stack:
            if settings.otlp_url:
                from runtime.dashboards.otlp import exporting

                await stack.enter_async_context(exporting(services.traces, settings.otlp_url))
            if settings.twilio_url:
                from runtime.twilio.server import answering

                print(f"Point the tunnel for Twilio at port {self._phone.getsockname()[1]}.", file=sys.stderr)
                await stack.enter_async_context(answering(services, self._phone))
            if settings.wyoming_user:
                from runtime.wyoming.server import serving

                print(f"Wyoming is on port {self._wyoming.getsockname()[1]}.", file=sys.stderr)
                await stack.enter_async_context(serving(services, settings.wyoming_user, self._wyoming))
            yield


def _listen(flag: str, host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise ValueError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another {flag}.") from None
