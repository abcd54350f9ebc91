"""Making a backup, and bringing one back. Every call blocks."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from memory import database
from memory.backup import copying, manifest, shelves
from memory.database import Database
from memory.records import DamagedStore, InvalidInput, StoreError
from memory.sqlite import Sqlite


@dataclass(frozen=True)
class Backup:
    place: str
    manifest: manifest.Manifest
    signed: bool


def make(source: Database, place: str, key: Ed25519PrivateKey | None = None) -> Backup:
    name = f"clarion-{_stamp()}"
    with shelves.shelf(place).adding(name) as folder:
        copying.snapshot(source, folder / manifest.STORE)
        written = manifest.write(folder, source.format, key)
    return Backup(f"{place.rstrip('/')}/{name}", written, bool(key))


@contextmanager
def verified(place: str, key: Ed25519PublicKey | None = None) -> Iterator[tuple[Backup, Database]]:
    """Checks a private copy, so that what is restored is what was checked. An older format is migrated in it."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        taken = shelves.fetch(place, folder)
        try:
            found = manifest.verify(folder, key)
        except InvalidInput as error:
            raise InvalidInput(f"{taken} cannot be trusted. {error}") from None
        with Database(folder, database.url_of(folder / manifest.STORE), create=False) as source:
            yield Backup(taken, found, (folder / manifest.SIGNATURE).exists()), source


def restore(source: Database, data: Path, url: str | None = None, replace: bool = False) -> Path | None:
    """Returns where a damaged store was set aside, if there was one."""
    try:
        _fill(source, Database(data, url), replace)
    except DamagedStore:
        if not (replace and isinstance(backend := database.backend(data, url), Sqlite)):
            raise
        aside = backend.file.with_name(f"damaged-{_stamp()}")
        aside.mkdir(mode=0o700)
        for part in (Path(f"{backend.file}{end}") for end in ("-shm", "-wal", "")):
            if part.exists():
                part.rename(aside / part.name)
        _fill(source, Database(data, url), replace)
        return aside
    return None


def _fill(source: Database, target: Database, replace: bool) -> None:
    with target:
        copying.copy(source, target, replace)
        if replace:
            with suppress(StoreError):  # it is restored all the same, and the old rows were overwritten as they went
                asyncio.run(target.scrub())


def _stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"
