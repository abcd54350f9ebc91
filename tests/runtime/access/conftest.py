import logging

import pytest

from tests.runtime.access.house import running


@pytest.fixture
def house(tmp_path):
    """A server of its own, with no key yet."""
    with running(tmp_path / "data") as fresh:
        yield fresh


@pytest.fixture
def errors():
    """What the server logs as an error: uvicorn's logger passes nothing on to `caplog`."""
    found, handler = [], logging.Handler(logging.ERROR)
    handler.emit = lambda record: found.append(handler.format(record))
    loggers = logging.getLogger(), logging.getLogger("uvicorn")
    for logger in loggers:
        logger.addHandler(handler)
    yield found
    for logger in loggers:
        logger.removeHandler(handler)
