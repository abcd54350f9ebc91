"""A server without keys trusts this machine's programs, and so must be sure that a request is from one."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from runtime.access.refusal import Denied

MAKE_A_KEY = "Make a key first, with `clarion key create USER`."
_PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via", "cf-connecting-ip")


def is_loopback(name: str) -> bool:
    try:
        return ip_address(name.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return name == "localhost"


def check(request: HTTPConnection, own_name: str, is_page: bool) -> None:
    headers, host = request.headers, request.headers.get("host", "").lower()
    # Another site can point its own name at this machine, so the name must be one of ours.
    if not (is_loopback(name := _name(host)) or name == own_name.lower()):
        raise Denied(421, f"A server without keys does not answer to that Host. {MAKE_A_KEY}")
    # A tunnel makes the whole world look like loopback.
    if any(header in headers for header in _PROXIED):
        raise Denied(403, f"A server without keys refuses requests that came through a proxy. {MAKE_A_KEY}")
    if request.client and not is_loopback(request.client.host):
        raise Denied(403, f"A server without keys serves only its own machine. {MAKE_A_KEY}")
    origin = headers.get("origin")
    cross_site = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
    if cross_site or (origin is not None and origin.lower().partition("://")[2] != host):
        raise Denied(403, f"A server without keys refuses requests from another site's page. {MAKE_A_KEY}")


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
