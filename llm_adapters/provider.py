"""What the adapters for remote models share: keys, time limits and the wording of failures."""

import logging
import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

import httpx2

from llm_adapters.protocol import AdapterError, Refusal, ToolCall

log = logging.getLogger(__name__)

T = TypeVar("T")
Ending = Literal["complete", "cut", "refused", "failed"]

# No failure is retried: a listener cannot wait, and another model is ready to finish the reply.
TIMEOUT = httpx2.Timeout(30, connect=3)

_CAUSES = {
    400: "rejected the request",
    401: "did not accept the API key",
    402: "wants payment",
    403: "does not allow this key to use the model",
    404: "does not know this model or address: check --deep PROVIDER:MODEL and --deep-url (which usually ends in /v1)",
    413: "found the request too large",
    429: "is rate limiting this key",
    503: "is not ready: it may still be loading its model",
    529: "is overloaded",
}


def required_key(variable: str, provider: str) -> str:
    if key := os.environ.get(variable, "").strip():
        return key
    raise AdapterError(f"--deep {provider} needs an API key. Set {variable}, or leave out --deep to stay local.")


@contextmanager
def failures(name: str, sdk_error: type[Exception]) -> Iterator[None]:
    """Turn what an SDK raises into `AdapterError`, without the provider's own text, which may quote the user."""
    try:
        yield
    except (sdk_error, httpx2.HTTPError) as error:
        status = getattr(error, "status_code", 200)  # an error in mid-stream comes with 200
        if status == 400 and re.search(r"context (?:size|length|window)|prompt is too long", str(error)):
            cause = "cannot read a prompt this long: give it a larger context (HTTP 400)"
        elif status != 200:
            cause = f"{_CAUSES.get(status, 'failed')} (HTTP {status})"
        elif isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            cause = "could not be reached"
        elif any(isinstance(one, httpx2.TimeoutException) for one in (error, error.__cause__)):
            cause = "timed out"
        else:
            cause = "broke off its reply"
        raise AdapterError(f"{name} {cause}.") from None
    except (ValueError, TypeError, AttributeError, LookupError) as error:  # the SDKs do not validate events
        raise AdapterError(f"{name} sent a reply that could not be read ({type(error).__name__}).") from None


def conclude(name: str, ending: Ending | None, spoke: bool, calls: Sequence[ToolCall]) -> Sequence[ToolCall]:
    """The calls that may run, given how the stream ended. A body can end cleanly before its last event."""
    if ending == "refused":
        raise Refusal(f"{name} declined to answer.")
    if ending in (None, "failed"):
        raise AdapterError(f"{name} broke off its reply.")
    if ending == "cut" and (calls or not spoke):
        raise AdapterError(f"{name} reached its token limit before it had answered.")
    return calls


class Feature:
    """A part of a request that some models lack. It is sent until an error that matches `complaint` shows so."""

    def __init__(self, name: str, complaint: str, status_error: type[Exception]) -> None:
        self._name, self._complaint, self._status_error = name, complaint, status_error
        self._accepted = True

    async def send(self, request: Callable[[bool], Awaitable[T]]) -> T:
        """`request` is told whether to include it."""
        if not self._accepted:
            return await request(False)
        try:
            return await request(True)
        except self._status_error as error:
            if not re.search(self._complaint, str(error), re.IGNORECASE):
                raise
        response = await request(False)
        self._accepted = False
        log.warning("The deep model does not support %s, and is used without.", self._name)
        return response
