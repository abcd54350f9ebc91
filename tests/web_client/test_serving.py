"""How the page's files are served."""

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from runtime import page


@pytest.fixture
def client():
    app = FastAPI()
    app.include_router(page.router)
    return TestClient(app)


def test_the_page_can_load_only_its_own_files_and_cannot_be_framed(client):
    policy = client.get("/").headers["content-security-policy"]
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


def test_an_unchanged_script_is_not_sent_twice(client):
    first = client.get("/static/main.js")
    assert first.headers["content-type"].startswith("text/javascript")
    assert client.get("/static/main.js", headers={"If-None-Match": first.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["__init__.py", "missing.js", "talk", "%00.js", "..%2Fruntime%2Fpage.py"])
def test_nothing_but_the_pages_files_is_served(client, path):
    assert client.get(f"/static/{path}").status_code == 404
