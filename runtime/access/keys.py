"""Keys, as the database holds them."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Row, bindparam, insert, select, update

from memory.database import Scope
from memory.drafts import check_name
from memory.records import InvalidInput
from memory.schema import access_keys
from runtime.access.refusal import Denied

DEFAULT_USER = "default"
_LIVE = select(access_keys).where(access_keys.c.revoked_at.is_(None))
# Built once: building a query costs more than running it, and these run for every request.
_BY_DIGEST = _LIVE.where(access_keys.c.digest == bindparam("digest"))
_BY_IDS = _LIVE.where(access_keys.c.id.in_(bindparam("ids", expanding=True)))
_ANY = select(access_keys.c.id).limit(1)


@dataclass(frozen=True)
class Key:
    """A gateway's key also `acts_for` other users: names, or beginnings of names that end in `*`."""

    id: str
    user: str
    acts_for: Sequence[str] = ()
    public_key: bytes | None = None

    def user_for(self, asked: str | None) -> str:
        if not (asked and self.acts_for) or asked == self.user:
            return self.user
        if not any(asked.startswith(name[:-1]) if name.endswith("*") else asked == name for name in self.acts_for):
            raise Denied(403, "This key may not act for that user.")
        return asked


# What every caller holds until the first key is made.
KEYLESS = Key("", DEFAULT_USER, ["*"])


def digest(secret: str) -> str:
    """A secret is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(scope: Scope, acts_for: Sequence[str] = (), label: str = "", public_key: bytes | None = None) -> str:
    """Returns what the client needs: the secret, which is never seen again, or for a public key its id."""
    for name in (scope.user, *acts_for):
        check_name("A user", name)
        if not name or name != name.strip() or not name.isprintable():
            raise InvalidInput("A user's name must be printable, and neither empty nor padded with spaces.")
    check_name("The label", label)
    key_id = secrets.token_hex(6)
    secret = f"clarion_{key_id}_{secrets.token_hex(32)}"
    proof = {"public_key": public_key} if public_key else {"digest": digest(secret)}
    row = {"id": key_id, "holder": scope.user, "acts_for": list(acts_for), "label": label, "created_at": _now()}
    scope.connection.execute(insert(access_keys).values(row | proof))
    return key_id if public_key else secret


def revoke(scope: Scope, id_or_secret: str) -> str:
    """Returns the key's user."""
    named = (access_keys.c.id == id_or_secret) | (access_keys.c.digest == digest(id_or_secret))
    if not (row := scope.connection.execute(select(access_keys).where(named)).first()):
        raise InvalidInput("There is no such key. `clarion key list` shows their ids.")
    scope.connection.execute(update(access_keys).where(named).values(revoked_at=row.revoked_at or _now()))
    return str(row.holder)


def listed(scope: Scope) -> Sequence[Row[tuple[object, ...]]]:
    return scope.connection.execute(select(access_keys).order_by(access_keys.c.created_at)).all()


def ever_made(scope: Scope) -> bool:
    return scope.connection.scalar(_ANY) is not None


def by_digest(scope: Scope, wanted: str) -> Key | None:
    return next(map(_key, scope.connection.execute(_BY_DIGEST, {"digest": wanted}).all()), None)


def was_revoked(scope: Scope, wanted: str) -> bool:
    return scope.connection.scalar(select(access_keys.c.revoked_at).where(access_keys.c.digest == wanted)) is not None


def by_ids(scope: Scope, ids: Collection[str]) -> dict[str, Key]:
    """Those that are not revoked."""
    return {row.id: _key(row) for row in scope.connection.execute(_BY_IDS, {"ids": list(ids)})}


def _key(row: Row[tuple[object, ...]]) -> Key:
    return Key(row.id, row.holder, row.acts_for, row.public_key)


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
