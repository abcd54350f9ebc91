import uuid

import pytest
from hypothesis import settings

from tests.serving import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real server with the real models and no deep model. Tests keep apart by using `user`."""
    with serving(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def user():
    return f"user-{uuid.uuid4().hex[:8]}"
