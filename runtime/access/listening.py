"""Where the server may listen, and how."""

import errno
import os
import shlex
import socket
import ssl
from functools import partial

import click

from memory.database import Database, Scope
from memory.records import InvalidInput
from runtime.access import keys, tls
from runtime.access.folder import make_private
from runtime.access.loopback import is_loopback
from runtime.settings import Settings

_note = partial(click.echo, err=True)
_IN_THE_CLEAR = (
    "Warning: without --tls, keys and speech cross the network in the clear, and browsers give no microphone."
)


def open_port(settings: Settings) -> tuple[socket.socket, ssl.SSLContext | None]:
    """The main port. Raises `InvalidInput`, `StoreError` or `OSError`, with the cause, before any model is loaded."""
    if not make_private(settings.data):
        _note(f"Warning: other accounts can enter {settings.data}. Give --data a folder of your own.")
    host, context = _resolved(settings.host), _context(settings)
    check_database(settings, exposed_at=None if is_loopback(host) else settings.host)
    listener = listen(host, settings.port, "--port")
    if not (is_loopback(host) or context):
        _note(_IN_THE_CLEAR)
    if host in tls.EVERY_ADDRESS:
        for outer in (each for each in tls.addresses() if not each.is_loopback):
            _note(f"Other devices can try {url(listener, context, str(outer))}")
    return listener, context


def listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        blamed = flag if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise InvalidInput(f"Cannot listen on {host}:{port}: {cause}. Try another {blamed}.") from None


def url(listener: socket.socket, context: ssl.SSLContext | None, host: str | None = None) -> str:
    """By default, the one for a browser on this machine."""
    bound, port = listener.getsockname()[:2]
    host = host or ("127.0.0.1" if bound in tls.EVERY_ADDRESS else bound)
    return f"{'https' if context else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def check_database(settings: Settings, exposed_at: str | None) -> None:
    """It must open, and hold a key if other machines can reach the server."""
    with Database(settings.data, settings.database) as database, database.connect() as connection:
        has_keys = keys.ever_made(Scope(connection, keys.DEFAULT_USER))
    if exposed_at is not None and not has_keys:
        where = "--database URL" if settings.database else f"--data {shlex.quote(str(settings.data))}"
        raise InvalidInput(
            f"Anyone who can reach {exposed_at} could read the memory, so only loopback is served until there is "
            f"a key. Make one with `clarion key create USER {where}`."
        )


def _resolved(host: str) -> str:
    try:
        return str(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0][4][0])
    except (OSError, UnicodeError):
        raise InvalidInput("--host must be an address or a name of this machine, with no scheme or port.") from None


def _context(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_cert:
        return tls.context(settings.tls_cert, settings.tls_key)
    if settings.tls_key:
        raise InvalidInput("--tls-key needs --tls-cert.")
    if not settings.tls:
        return None
    file = tls.self_signed(settings.data, settings.host)
    _note(f"The certificate is self-signed. Accept it where its SHA-256 fingerprint is {tls.fingerprint(file)}")
    return tls.context(file, None)
