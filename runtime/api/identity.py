"""Who is asking, and signing out."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from runtime import guard
from runtime.access.keys import KEYLESS
from runtime.api.memory import Route, user_of

router = APIRouter(tags=["access"], route_class=Route)


class Identity(BaseModel):
    user_id: str = Field(description="Whose memory this caller's requests reach.")
    signed_in: bool = Field(description="False on a server that has no keys.")


class SignOut(BaseModel):
    sign_in: str = Field(min_length=1, max_length=64, description="As given in the sockets' query.")


@router.get("/whoami")
async def whoami(request: Request, user_id: str | None = None) -> Identity:
    return Identity(user_id=user_of(request, user_id), signed_in=guard.key_of(request) is not KEYLESS)


@router.post("/sign-out", status_code=204)
async def sign_out(request: Request, body: SignOut) -> None:
    """Ends the sockets that this key opened with this `sign_in`. The key itself still works."""
    request.app.state.keyring.sign_out(guard.key_of(request), body.sign_in)
