"""Real PostgreSQL databases for tests, on the server at $CLARION_TEST_DATABASE (`.ci/postgres` starts one).

As a plugin (`pytest -p tests.memory.databases`) it moves the store's ordinary tests onto that server.
"""

import os
import uuid

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from memory import database

SERVER = os.getenv("CLARION_TEST_DATABASE")
ABOUT_FILES = ("/durability/", "store_is_stuck", "cannot_be_understood")


def administer(statement):
    engine = create_engine(SERVER, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(statement)


@pytest.fixture
def new_postgres():
    """Makes an empty database and returns its URL."""
    if not SERVER:
        pytest.skip("needs PostgreSQL: run .ci/postgres")
    made = []

    def make():
        made.append(name := f"clarion_{uuid.uuid4().hex}")
        administer(f"CREATE DATABASE {name}")
        return make_url(SERVER).set(database=name).render_as_string(hide_password=False)

    yield make
    for name in made:
        administer(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(autouse=True)
def _on_postgres(request, monkeypatch):
    """Each data folder that a test opens stands for a database of its own."""
    if not any(name in request.node.nodeid for name in ABOUT_FILES):
        make, real, urls = request.getfixturevalue("new_postgres"), database.backend, {}

        def backend(data, url):
            if not url and data not in urls:
                urls[data] = make()
            return real(data, url or urls[data])

        monkeypatch.setattr(database, "backend", backend)
