import asyncio

import pytest
from click.testing import CliRunner

from runtime.cli import main
from tests.memory.databases import new_postgres  # noqa: F401


class Store:
    """Where a store is, as the service and the commands are each told."""

    def __init__(self, data, url=None):
        self.data, self.url, self.file = data, url, data / "memory.sqlite"

    def __iter__(self):
        return iter((self.data, self.url))

    async def run(self, *arguments, **options):
        flags = ["--data", self.data, *(["--database", self.url] if self.url else [])]
        words = [str(word) for word in (*arguments, *flags)]
        return await asyncio.to_thread(CliRunner().invoke, main, words, catch_exceptions=False, **options)


@pytest.fixture
def file_store(tmp_path):
    return Store(tmp_path / "file")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    return Store(tmp_path / "store", request.getfixturevalue("new_postgres")() if request.param == "postgres" else None)


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, tmp_path):
    return Store(tmp_path / "new", request.getfixturevalue("new_postgres")() if request.param == "postgres" else None)
