import pytest

from tests.plugged import SILENT, plugged_in


@pytest.fixture(scope="session")
def _plugged(tmp_path_factory):
    with plugged_in(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def plugged(_plugged):
    _plugged.deep.script(SILENT)
    return _plugged
