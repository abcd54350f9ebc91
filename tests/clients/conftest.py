"""Heavy clients, run from their own environment against one server: `make test-clients`."""

import pytest

from tests.plugged import plugged_in


@pytest.fixture(scope="session")
def plugged(tmp_path_factory):
    with plugged_in(tmp_path_factory.mktemp("data")) as running:
        yield running
