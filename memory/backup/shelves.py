"""Where backups are kept: a folder, or S3, GCS or Azure through obstore. Each holds dated backups side by side."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from obstore.exceptions import BaseError
from obstore.store import from_url

from memory.backup.manifest import FILES
from memory.records import InvalidInput, StoreError

_SCHEMES = ("s3", "gs", "az")


class Folder:
    def __init__(self, place: str) -> None:
        self._root = Path(place).expanduser()

    @contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        """A private folder to fill. The backup appears whole, and on disk, or not at all."""
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".unfinished-", dir=self._root) as scratch:
            (folder := Path(scratch, name)).mkdir(mode=0o700)
            yield folder
            for path in (*folder.iterdir(), folder):
                _sync(path)
            folder.rename(self._root / name)
        _sync(self._root)

    def names(self) -> list[str]:
        return [path.name for path in self._root.iterdir()] if self._root.is_dir() else []

    def fetch(self, name: str, file: Path) -> None:
        shutil.copyfile(self._root / name / file.name, file)


class Bucket:
    """Credentials and endpoints come from each provider's usual variables."""

    def __init__(self, url: str) -> None:
        self._url = url
        with self._explained():
            self._store = from_url(
                url.rstrip("/"),
                # Plain HTTP is used only where an endpoint's address says so.
                client_options={"allow_http": True, "timeout": timedelta(minutes=10)},
                retry_config={"max_retries": 5, "retry_timeout": timedelta(minutes=1)},
            )

    @contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        self.names()  # so that a wrong address or key is found before the store is copied
        with TemporaryDirectory() as scratch:
            yield Path(scratch)
            for file in (Path(scratch, each) for each in FILES):
                if file.exists():
                    with self._explained():
                        self._store.put(f"{name}/{file.name}", file, max_concurrency=4)

    def names(self) -> list[str]:
        with self._explained():
            found = self._store.list_with_delimiter()
        return [Path(path).name for path in (*found["common_prefixes"], *(each["path"] for each in found["objects"]))]

    def fetch(self, name: str, file: Path) -> None:
        with self._explained():
            chunks = self._store.get(f"{name}/{file.name}".lstrip("/"))
            with file.open("wb") as output:
                output.writelines(chunks)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, ValueError) as error:
            raise StoreError(f"{self._url} failed: {str(error).partition('Debug source')[0].strip()}") from None


def shelf(place: str) -> Folder | Bucket:
    if not (scheme := re.match(r"(\w+)://", place)):
        return Folder(place)
    if scheme[1] not in _SCHEMES:
        raise InvalidInput(f"A backup's place is a folder, or begins with {', '.join(f'{s}://' for s in _SCHEMES)}.")
    return Bucket(place)


def fetch(place: str, folder: Path) -> str:
    """Copy the backup at `place`, or the newest one in it, into `folder`. Returns the place of the one taken."""
    names = (kept := shelf(place)).names()
    dated = [name for name in names if re.fullmatch(r"clarion-[\dT.]+Z", name)]
    if not (dated or set(names) & set(FILES)):
        raise InvalidInput(f"There is no backup in {place}.")
    name = max(dated, default="")
    for file in FILES:
        with suppress(FileNotFoundError):  # verifying names it
            kept.fetch(name, folder / file)
    return f"{place.rstrip('/')}/{name}".rstrip("/")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
