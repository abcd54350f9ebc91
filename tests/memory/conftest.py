import pytest

from memory.service import MemoryService


@pytest.fixture
async def memory(tmp_path):
    async with MemoryService.open(tmp_path / "data") as service:
        yield service
