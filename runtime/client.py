"""How a command reaches a running server, and what it says when it cannot."""

import json
import re
from urllib.parse import urlsplit

import click

from runtime.options import option
from runtime.settings import Settings

_NO_KEY = "The key is missing, unknown to that server or revoked. Give one with --key or CLARION_KEY."


def _address(given: str) -> str:
    """The server's root, from any of its addresses that someone might paste."""
    parts = urlsplit(given.strip() if "://" in given else f"http://{given.strip()}")
    scheme = parts.scheme.replace("ws", "http")
    if scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"Give an address such as http://{Settings.host}:{Settings.port}.")
    return f"{scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/realtime').removesuffix('/v1')}"


def _headers(_context: click.Context, _flag: click.Parameter, key: str | None) -> dict[str, str]:
    if key and not re.fullmatch(r"\s*[!-~]+\s*", key):
        raise click.BadParameter("A key is one word in ASCII, as `clarion key create` printed it.")
    return {"Authorization": f"Bearer {key.strip()}"} if key else {}


url = option(
    "--url",
    type=_address,
    metavar="URL",
    default=f"http://{Settings.host}:{Settings.port}",
    help="The server's address.",
)
key = option("--key", "headers", callback=_headers, help="A key, if the server has any.")
user = option("--user", help="Whose memory, unless the key decides.")


def unreachable(url: str, error: Exception) -> click.ClickException:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        advice = "If it is self-signed, set SSL_CERT_FILE to the server's tls.pem, or to the certificate in it."
        return click.ClickException(f"The certificate of {url} is not trusted. {advice}")
    advice = "Is `clarion serve` running? Give --url the address that it printed."
    return click.ClickException(f"No connection to {url} ({error}). {advice}")


def refused(url: str, status: int, body: bytes) -> click.ClickException:
    try:
        cause = json.loads(body)["detail"]
    except (ValueError, LookupError, TypeError):
        cause = None
    if status == 404 or not isinstance(cause, str):
        return click.ClickException(f"{url} does not answer as Clarion does (status {status}). Check --url.")
    return click.ClickException(_NO_KEY if status == 401 else cause)
