"""A running server's view of the keys. It asks the database each time, so a change by any process counts at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from memory.database import Database
from memory.records import StoreError
from runtime.access import keys, signing
from runtime.access.keys import DEFAULT_USER, KEYLESS, Key
from runtime.access.refusal import Denied

RECHECK_S = 0.2
_NOT_ACCEPTED = "That key is not accepted: it is unknown here, or was revoked."
_REVOKED = "The key was revoked."


@dataclass(eq=False)
class _Holder:
    """A socket or a request that is in progress."""

    key: Key
    sign_in: str | None
    deadline: asyncio.Timeout
    ended_by: Denied | None = None


class Keyring:
    """While the database is down the last answers stand, so that conversation goes on. Nobody new gets in."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._required: bool | None = None
        self._accepted: dict[str, Key] = {}
        self._holders: set[_Holder] = set()
        self._watcher: asyncio.Task[None] | None = None

    async def required(self) -> bool:
        """Whether a key was ever made."""
        if not self._required:
            try:
                found = await self._database.read(DEFAULT_USER, keys.ever_made)
                self._required = self._required or found  # an older read may finish after a newer one
            except StoreError:
                if self._required is None:
                    raise
        return bool(self._required)

    def has_accepted(self, secret: str) -> bool:
        return keys.digest(secret) in self._accepted

    async def check(self, credential: str, method: str, target: str) -> tuple[Key, str | None]:
        """The key and, for a signed request, the hash that its body must have."""
        if not credential:
            raise Denied(401, "This server needs a key, as `Authorization: Bearer KEY`. See `clarion key create`.")
        if "." not in credential:
            return await self._by_secret(credential), None
        key_id = signing.signer(credential) or ""
        key = (await self._database.read(DEFAULT_USER, keys.by_ids, [key_id])).get(key_id)
        if not (key and key.public_key):
            raise Denied(401, _NOT_ACCEPTED)
        claims = signing.verify(credential, key.public_key, method, target)
        await self._database.write(key.user, signing.spend, key.id, claims)
        return key, claims.sha256

    @asynccontextmanager
    async def held(self, key: Key, sign_in: str | None = None) -> AsyncIterator[None]:
        """Cancels the body, and raises `Denied`, on a revocation or a sign-out. `KEYLESS` ends with the first key."""
        holder = _Holder(key, sign_in, asyncio.timeout(None))
        try:
            async with holder.deadline:
                self._holders.add(holder)
                self._watcher = self._watcher or asyncio.create_task(self._watch())
                yield
        except TimeoutError:
            if not holder.ended_by:
                raise
            raise holder.ended_by from None
        finally:
            self._holders.discard(holder)
            if self._watcher and not self._holders:
                self._watcher.cancel()
                self._watcher = None

    def sign_out(self, key: Key, sign_in: str) -> None:
        """A tab that is frozen, or has not yet heard, cannot close its own socket."""
        for holder in [each for each in self._holders if (each.key.id, each.sign_in) == (key.id, sign_in)]:
            self._end(holder, Denied(401, "Signed out."))

    def _end(self, holder: _Holder, why: Denied) -> None:
        self._holders.remove(holder)
        holder.ended_by = why
        holder.deadline.reschedule(0)

    async def _by_secret(self, secret: str) -> Key:
        digest = keys.digest(secret)
        try:
            key = await self._database.read(DEFAULT_USER, keys.by_digest, digest)
        except StoreError:
            if digest not in self._accepted:
                raise
            return self._accepted[digest]
        if not key:
            self._accepted.pop(digest, None)
            if await self._database.read(DEFAULT_USER, keys.was_revoked, digest):
                raise Denied(401, _REVOKED, "revoked")
            raise Denied(401, _NOT_ACCEPTED)
        self._accepted[digest] = key
        return key

    async def _watch(self) -> None:
        """One query for all the open sockets and downloads, however many they are."""
        while True:
            await asyncio.sleep(RECHECK_S)
            with suppress(StoreError):
                if await self.required():
                    ids = {holder.key.id for holder in self._holders}
                    revoked = ids - (await self._database.read(DEFAULT_USER, keys.by_ids, ids)).keys()
                    for holder in [each for each in self._holders if each.key.id in revoked]:
                        first_key = Denied(401, "This server needs a key now.")
                        self._end(holder, first_key if holder.key is KEYLESS else Denied(401, _REVOKED, "revoked"))
