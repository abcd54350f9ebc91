"""Making a backup, and bringing one back. Every call blocks."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from sqlalchemy import create_engine, exc

from memory import database
from memory.backup import copying, manifest, shelves
from memory.backup.withdrawals import Withdrawals, Withheld
from memory.database import Database
from memory.records import DamagedStore, InvalidInput
from memory.sqlite import Sqlite


@dataclass(frozen=True)
class Backup:
    place: str
    manifest: manifest.Manifest
    signed: bool


@dataclass(frozen=True)
class Restored:
    """`withheld` is None if the backup came back as it was. `aside` is where a damaged store was put."""

    withheld: Withheld | None
    aside: Path | None = None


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


def restore(
    source: Database, data: Path, url: str | None = None, replace: bool = False, bring_back: bool = False
) -> Restored:
    """Unless `bring_back`, what the store has forgotten or revoked is first taken out of `source`, a private copy."""
    try:
        with Database(data, url) as target:
            with copying.locked(target) as new:
                withheld = Withdrawals.of(new).apply(source) if replace and not bring_back else None
                copying.fill(source, target, new, replace)
            asyncio.run(target.scrub())
        return Restored(withheld)
    except DamagedStore:
        if not (replace and isinstance(backend := database.backend(data, url), Sqlite)):
            raise
    aside = backend.file.with_name(f"damaged-{_stamp()}")
    aside.mkdir(mode=0o700)
    for part in (Path(f"{backend.file}{end}") for end in ("-shm", "-wal", "")):
        if part.exists():
            part.rename(aside / part.name)
    salvaged = None if bring_back else _salvage(aside / backend.file.name)
    withheld = salvaged.apply(source) if salvaged else None
    restore(source, data, url, replace, bring_back=True)
    return Restored(withheld, aside)


def _salvage(damaged: Path) -> Withdrawals | None:
    """The damage is most often in another table. Reading it changes no byte."""
    if not (damaged.exists() and damaged.stat().st_size):
        return None
    try:
        with (
            closing(sqlite3.connect(f"{damaged.as_uri()}?mode=ro", uri=True)) as raw,
            create_engine("sqlite://", creator=lambda: raw).connect() as connection,
        ):
            return Withdrawals.of(connection)
    except (sqlite3.Error, exc.DBAPIError, ValueError):
        return None


def _stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"
