import pytest

from llm_adapters.scheduler import Scheduler


@pytest.fixture(scope="module")
def scheduler():
    scheduler = Scheduler()
    yield scheduler
    scheduler.close()
