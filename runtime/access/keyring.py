"""A running server's view of the keys. It asks the database each time, so a change by any process counts at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from memory.database import Database
from memory.records import StoreError
from runtime.access import keys, signing
from runtime.access.keys import DEFAULT_USER, KEYLESS, Key
from runtime.access.refusal import Denied

RECHECK_S = 0.2
_NOT_ACCEPTED = "That key is not accepted: it is unknown here, or was revoked."


class Keyring:
    """While the database is down the last answers stand, so that conversation goes on. Nobody new gets in."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._required: bool | None = None
        self._accepted: dict[str, Key] = {}
        self._holders: dict[asyncio.Timeout, Key] = {}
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
    async def held(self, key: Key) -> AsyncIterator[None]:
        """Cancels the body, and raises `Denied`, if the key is revoked meanwhile. `KEYLESS` ends with the first key."""
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._holders[deadline] = key
                self._watcher = self._watcher or asyncio.create_task(self._watch())
                yield
        except TimeoutError:
            if not deadline.expired():
                raise
            raise Denied(401, "This server needs a key now." if key is KEYLESS else "The key was revoked.") from None
        finally:
            self._holders.pop(deadline, None)
            if self._watcher and not self._holders:
                self._watcher.cancel()
                self._watcher = None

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
            raise Denied(401, _NOT_ACCEPTED)
        self._accepted[digest] = key
        return key

    async def _watch(self) -> None:
        """One query for all the open sockets and downloads, however many they are."""
        while True:
            await asyncio.sleep(RECHECK_S)
            with suppress(StoreError):
                if await self.required():
                    ids = {key.id for key in self._holders.values()}
                    revoked = ids - (await self._database.read(DEFAULT_USER, keys.by_ids, ids)).keys()
                    for deadline in [deadline for deadline, key in self._holders.items() if key.id in revoked]:
                        del self._holders[deadline]
                        deadline.reschedule(0)
