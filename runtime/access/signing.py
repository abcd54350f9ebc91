"""Signed requests: a JSON Web Token, signed with Ed25519, that is good for one request and only once."""

import hashlib
import re
import secrets
import time

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import delete

from memory.database import Scope, upsert
from memory.records import InvalidInput
from memory.schema import access_nonces
from runtime.access import keys
from runtime.access.refusal import Denied

WINDOW_S = 60
_REMEMBERED_S = 3600  # far beyond the window, so that servers whose clocks disagree still refuse a replay


class Claims(BaseModel):
    method: str
    target: str = Field(description="The path and query, as they are sent.")
    sha256: str = Field(description="Of the body, in hexadecimal.")
    iat: float = Field(allow_inf_nan=False)
    jti: str = Field(min_length=16)


def sign(private_key: Ed25519PrivateKey, key_id: str, method: str, target: str, body: bytes = b"") -> str:
    """A client's side: the token to send in place of a key."""
    request = {"method": method, "target": target, "sha256": hashlib.sha256(body).hexdigest()}
    once = {"iat": int(time.time()), "jti": secrets.token_hex(16)}
    return jwt.encode(request | once, private_key, "EdDSA", {"kid": key_id})


def read_public_key(text: bytes) -> bytes:
    """From OpenSSL's PEM or OpenSSH's one line."""
    load = serialization.load_pem_public_key if b"-----" in text else serialization.load_ssh_public_key
    try:
        key = load(text.decode("utf-8-sig").strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InvalidInput("That is not an Ed25519 public key, in PEM or OpenSSH form.")
    return key.public_bytes_raw()


def read_private_key(text: bytes) -> Ed25519PrivateKey:
    load = serialization.load_ssh_private_key if b"OPENSSH" in text else serialization.load_pem_private_key
    try:
        key = load(text.decode("utf-8-sig").strip().replace("\r\n", "\n").encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InvalidInput("That is not an Ed25519 private key, in PEM or OpenSSH form and without a passphrase.")
    return key


def signer(token: str) -> str | None:
    """The id of the key that a token claims to be signed with."""
    try:
        key_id = jwt.get_unverified_header(token).get("kid", "")
    except (jwt.PyJWTError, ValueError, RecursionError):
        return None
    return key_id if re.fullmatch("[0-9a-f]{1,32}", key_id) else None


def verify(token: str, public_key: bytes, method: str, target: str) -> Claims:
    try:
        signed = jwt.PyJWS().decode(token, Ed25519PublicKey.from_public_bytes(public_key), ["EdDSA"])
        claims = Claims.model_validate_json(signed)
    except jwt.PyJWTError:
        raise Denied(401, "The signature does not match.") from None
    except ValidationError:
        raise Denied(
            401, "A token must claim method, target, sha256, iat and a jti of 16 characters or more."
        ) from None
    if abs(time.time() - claims.iat) > WINDOW_S:
        raise Denied(401, f"The token's iat is more than {WINDOW_S} s from the server's clock.")
    if (claims.method, claims.target) != (method, target):
        raise Denied(401, "The token was signed for another method, path or query.")
    return claims


def spend(scope: Scope, key_id: str, claims: Claims) -> None:
    """In the database, so that neither another server nor a restart lets the token through again."""
    scope.connection.execute(delete(access_nonces).where(access_nonces.c.signed_at < int(time.time()) - _REMEMBERED_S))
    nonce = {"digest": keys.digest(f"{key_id} {claims.jti}"), "signed_at": int(claims.iat)}
    adding = upsert(scope.connection, access_nonces).values(nonce).on_conflict_do_nothing()
    if not scope.connection.execute(adding.returning(access_nonces.c.digest)).all():
        raise Denied(401, "The token has been used already. Sign each request anew.")
