"""A request that is turned away at the door."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


class Denied(HTTPException):
    """A route that meets one answers with it just as the guard would. `state` is for programs to act on."""

    def __init__(self, status: int, cause: str, state: str | None = None) -> None:
        super().__init__(status, cause, _ADVICE.get(status))
        self._state = {"status": state} if state else {}

    def response(self) -> JSONResponse:
        return JSONResponse({**self._state, "detail": self.detail}, self.status_code, self.headers)
