"""Where the server may listen, and how."""

import socket
import ssl
from functools import partial

import click

from memory.database import Database, Scope
from runtime.access import keys, tls
from runtime.access.folder import make_private
from runtime.access.loopback import is_loopback
from runtime.settings import Settings

_note = partial(click.echo, err=True)


def open_port(settings: Settings) -> tuple[socket.socket, ssl.SSLContext | None]:
    """Raises `ValueError`, `StoreError` or `OSError`, with the cause, before any model is loaded."""
    host, port = settings.host, settings.port
    if not make_private(settings.data):
        _note(f"Warning: other accounts can enter {settings.data}. Give --data a folder of your own.")
    context = _context(settings)
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (local := is_loopback(str(address[0]))):
            require_keys(settings, host)
        listener = socket.create_server(address, family=family, dualstack_ipv6=address[0] == "::")
    except OSError as error:
        raise ValueError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    if not (local or context):
        _note(
            "Warning: without --tls, keys and speech cross the network in the clear, and browsers give no microphone."
        )
    if address[0] in ("0.0.0.0", "::"):
        scheme, port = "https" if context else "http", listener.getsockname()[1]
        for outer in (each for each in tls.addresses() if not each.is_loopback):
            _note(f"Other devices can try {scheme}://{outer}:{port}")
    return listener, context


def require_keys(settings: Settings, entrance: str) -> None:
    with Database(settings.data, settings.database) as database, database.connect() as connection:
        has_keys = keys.ever_made(Scope(connection, keys.DEFAULT_USER))
    if not has_keys:
        where = "--database URL" if settings.database else f"--data {settings.data}"
        raise ValueError(
            f"Anyone who can reach {entrance} could read the memory, so only loopback is served until there is "
            f"a key. Make one with `clarion key create USER {where}`."
        )


def _context(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_cert:
        return tls.context(settings.tls_cert, settings.tls_key)
    if settings.tls_key:
        raise ValueError("--tls-key needs --tls-cert.")
    if not settings.tls:
        return None
    file = tls.self_signed(settings.data, settings.host)
    _note(f"The certificate is self-signed. Accept it where its SHA-256 fingerprint is {tls.fingerprint(file)}")
    return tls.context(file, None)
