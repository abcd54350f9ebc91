"""Walks every route. A new one fails `test_every_route_is_walked` until it is given a line here."""

import json
import re

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus

from tests.runtime.access.house import ask, running, send, until

SECRET = "My gate code is marzipan."
QUESTION = "What is my gate code?"
# Each would show in a reply that drew on Ann's data.
TELLTALES = ("marzipan", "ann-tag", "ann-chat")
HER_ID = 1
PUBLIC = {"GET /", "GET /static/{path}", "GET /health", "GET /openapi.json"}
SOCKET = "SOCKET /v1/realtime"


def tool(name, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return {"json": call, "headers": {"Accept": "application/json, text/event-stream"}}


def body(**fields):
    return {"json": fields | {"user_id": "ann"}}


# What Bob sends, always with `?user_id=ann`. Readers come first: their replies must be a new user's, to the count.
READS = {
    "GET /whoami": [{}],
    "GET /stats": [{}],
    "GET /memories": [{}, {"params": {"search": "gate"}}],
    "GET /facts": [{}],
    "GET /memories/facets": [{}],
    "GET /memories/{memory_id}": [{}],
    "GET /export": [{}, {"params": {"format": "markdown"}}],
    "GET /traces": [{}],
    "POST /retrieve": [body(query=QUESTION, min_score=0, associate=True)],
    "POST /classify": [body(text=QUESTION)],
    "POST /enrich": [body(text=QUESTION)],
    "POST /mcp": [
        tool("memory_recall", query=QUESTION),
        tool("memory_get", id=HER_ID),
        tool("memory_forget", query="my gate code"),
    ],
}
OTHERS = {
    "GET /metrics": [{}],  # timings and counts of turns, over all users
    "PATCH /memories/{memory_id}": [body(text="My gate code is 9999.", pinned=True)],
    "DELETE /memories/{memory_id}": [{}],
    "POST /store": [body(text="My gate code is 1000 now."), body(text="My gate is gone.", supersedes=HER_ID)],
    "POST /capture": [body(said="My gate code is 2000 now.")],
    "POST /import": [{"params": {"name": "MEMORY.md"}, "content": b"- My gate code is 3000 now."}],
    "POST /sign-out": [body(sign_in="ann-browser")],
    "POST /forget": [body(ids=[HER_ID], dry_run=True), body(ids=[HER_ID]), body(query="gate"), body(everything=True)],
}


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    with running(tmp_path_factory.mktemp("data")) as shared:
        shared.ann, shared.bob = shared.key("ann"), shared.key("bob")
        yield shared


def visit(house, key, route, request):
    method, path = route.split()
    path = path.format(memory_id=HER_ID, path="main.js")
    return house.call(key, method, path, **request | {"params": request.get("params", {}) | {"user_id": "ann"}})


def bobs_view(house):
    replies = [visit(house, house.bob, route, request) for route, each in READS.items() for request in each]
    return [(reply.status_code, re.sub(r'_ms":[\d.]+', "", reply.text)) for reply in replies]


def anns_view(house):
    listed = house.call(house.ann, "GET", "/memories").json()["memories"]
    with house.socket(house.ann, "conversation_id=ann-chat&events=true") as connection:
        history = until(connection, "clarion.history")[-1]["items"]
    return [(each["id"], each["text"], each["pinned"], each["superseded_by"]) for each in listed], history


def test_every_route_is_walked(house):
    routes = {
        f"{method} {route.path_format or route.original_route.path}"
        for route in iter_route_contexts(house.app.routes)
        for method in route.methods or ["SOCKET"]
        if method != "HEAD"
    }
    assert routes == {*PUBLIC, SOCKET, *READS, *OTHERS}


@pytest.mark.parametrize("key", [None, "made-up"])
def test_every_route_but_the_public_ones_needs_a_key(house, key):
    for route, requests in (READS | OTHERS).items():
        assert visit(house, key, route, requests[0]).status_code == 401, route
    for route in PUBLIC:
        assert visit(house, key, route, {}).status_code == 200, route
    with pytest.raises(InvalidStatus, match="401"):
        house.socket(key)


def test_no_route_shows_or_changes_another_users_data(house):
    as_a_new_user = bobs_view(house)
    assert house.store(house.ann, SECRET, metadata={"tags": ["ann-tag"]}) == HER_ID
    house.run(house.app.state.memory.draw("ann"))
    with house.socket(house.ann, "conversation_id=ann-chat&events=true") as connection:
        assert "marzipan" in json.dumps(ask(connection, QUESTION)[-1]).lower()
        until(connection, "clarion.trace")
    showing = ("GET /memories", "GET /facts", "GET /memories/{memory_id}", "GET /export", "POST /retrieve", "POST /mcp")
    for route in showing:
        assert all("marzipan" in visit(house, house.ann, route, request).text for request in READS[route]), route
    hers = anns_view(house)

    assert bobs_view(house) == as_a_new_user
    seen = [visit(house, None, route, {}).text for route in PUBLIC]
    with house.socket(house.bob, "user_id=ann&conversation_id=ann-chat&events=true") as connection:
        events = ask(connection, QUESTION)
        send(connection, "session.update", session={"clarion": {"user_id": "ann"}})
        events += ask(connection, QUESTION) + ask(connection, "Forget my gate code.")
        assert {event["session"]["clarion"]["user_id"] for event in events if "session" in event} == {"bob"}
        assert "marzipan" not in json.dumps(events).lower()
    for route, requests in OTHERS.items():
        for request in requests:
            reply = visit(house, house.bob, route, request)
            assert reply.status_code in (200, 204, 404, 422), (route, reply.text)
            seen.append(reply.text)
    assert not [word for word in TELLTALES for text in seen if word in text]
    assert anns_view(house) == hers
