"""What a backup holds, and the check that it still does."""

import hashlib
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ValidationError

from memory.records import DamagedStore, InvalidInput

STORE, SIGNATURE, MANIFEST = FILES = "memory.sqlite", "manifest.sig", "manifest.json"  # the manifest is written last


class Contents(BaseModel):
    rows: int
    sha256: str


class Manifest(BaseModel):
    """`sha256` decides whether the store is intact. `tables` only says where it is not."""

    backup: Literal[1] = 1
    made_at: datetime
    format: str
    size: int
    sha256: str
    tables: dict[str, Contents]


def write(folder: Path, store_format: str, key: Ed25519PrivateKey | None) -> Manifest:
    store = folder / STORE
    try:
        found = {"size": store.stat().st_size, "sha256": _sha256(store), "tables": _tables(store)}
    except sqlite3.DatabaseError as error:
        raise DamagedStore(f"The store is damaged ({error}), so no backup was made.") from None
    manifest = Manifest.model_validate({"made_at": datetime.now(UTC), "format": store_format, **found})
    text = manifest.model_dump_json(indent=2).encode() + b"\n"
    if key:
        (folder / SIGNATURE).write_bytes(key.sign(text))
    (folder / MANIFEST).write_bytes(text)
    return manifest


def verify(folder: Path, key: Ed25519PublicKey | None) -> Manifest:
    """Raises `InvalidInput` with what is missing or was altered."""
    if key and not (folder / SIGNATURE).exists():
        raise InvalidInput(f"{SIGNATURE} is missing: the backup was never signed, or its signature was removed.")
    for name in (MANIFEST, STORE):
        if not (folder / name).exists():
            raise InvalidInput(f"{name} is missing: the backup was never finished, or the file was removed.")
    text, store = (folder / MANIFEST).read_bytes(), folder / STORE
    try:
        if key:
            key.verify((folder / SIGNATURE).read_bytes(), text)
        manifest = Manifest.model_validate_json(text)
    except InvalidSignature:
        raise InvalidInput(f"{MANIFEST} or {SIGNATURE} was altered, or another key signed this backup.") from None
    except ValidationError:
        raise InvalidInput(f"{MANIFEST} was altered, or a newer Clarion wrote it.") from None
    if _sha256(store) != manifest.sha256:
        raise InvalidInput(f"{STORE} does not match {MANIFEST}, so it was altered: {_difference(store, manifest)}.")
    return manifest


def _difference(store: Path, manifest: Manifest) -> str:
    try:
        now, then = _tables(store), manifest.tables
    except sqlite3.Error:
        return f"it is no longer a sound database, and has {store.stat().st_size:,} of its {manifest.size:,} bytes"
    changes = [f"the table {name!r} was removed" for name in then.keys() - now.keys()]
    changes += [f"the table {name!r} was added" for name in now.keys() - then.keys()]
    for name in now.keys() & then.keys():
        if now[name].rows != then[name].rows:
            changes.append(f"the table {name!r} has {now[name].rows:,} rows and had {then[name].rows:,}")
        elif now[name] != then[name]:
            changes.append(f"a row of the table {name!r} was changed")
    return "; ".join(sorted(changes)) or "the change is outside the tables' rows"


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _tables(store: Path) -> dict[str, Contents]:
    found = {}
    with closing(sqlite3.connect(f"{store.absolute().as_uri()}?immutable=1", uri=True)) as connection:
        names = [name for [name] in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        connection.text_factory = bytes  # a flipped bit need not leave valid UTF-8
        for name in names:
            digest, rows, quoted = hashlib.sha256(), 0, name.replace('"', '""')
            for row in connection.execute(f'SELECT * FROM "{quoted}"'):
                digest.update(repr(row).encode())
                rows += 1
            found[name] = Contents(rows=rows, sha256=digest.hexdigest())
    return found
