import json

import httpx2
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from memory.database import Database
from memory.records import StoreError
from runtime.app import create_app
from runtime.settings import Settings
from tests.runtime.access.house import ask, bearer, key_command, running, send, until

FOREIGN = [
    ({"Host": "rebound.example"}, 421),
    ({"Host": "["}, 421),
    ({"Origin": "http://other.example"}, 403),
    ({"Origin": "null"}, 403),
    ({"Sec-Fetch-Site": "cross-site"}, 403),
    ({"X-Forwarded-For": "192.0.2.7"}, 403),
]


def made(house, *arguments):
    [key] = house.cli("create", *arguments).stdout.splitlines()
    return key


def test_without_keys_any_key_is_ignored_and_strangers_are_refused(house):
    house.store("made-up", "I keep bees.", user_id="ann")
    assert house.texts(None, user_id="ann") == ["I keep bees."]
    assert house.call(None, "GET", "/health", headers={"Origin": house.url}).json()["total_memories"] == 0
    for headers, status in FOREIGN:
        refused = house.call(None, "GET", "/memories", headers=headers)
        assert (refused.status_code, "clarion key create" in refused.text) == (status, True)
    with pytest.raises(InvalidStatus, match="403"):
        house.socket(origin="http://other.example")


def test_without_keys_another_machine_is_refused_whatever_serves_the_app(house):
    async def from_afar():
        transport = httpx2.ASGITransport(house.app, client=("192.0.2.7", 1))
        return await httpx2.AsyncClient(transport=transport).get("http://localhost/memories")

    assert house.run(from_afar()).status_code == 403


async def test_only_the_page_is_served_while_the_models_load():
    app = create_app(Settings())
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://home.example")
    assert (await client.get("/")).status_code == 200
    assert (await client.get("/memories")).json()["status"] == "loading"


def test_a_key_counts_at_once_and_is_kept_only_as_a_hash(house):
    assert house.texts(None) == []
    key = made(house, "ann", "--label", "phone")
    for bad in (None, "made-up", key[:-1], key + "0", "a.b.c", "."):
        refused = house.call(bad, "GET", "/memories")
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert house.call(None, "GET", "/memories", headers={"Authorization": f"bearer  {key}"}).status_code == 200
    for headers, _ in FOREIGN:  # a page cannot borrow a key, as it could a cookie or an address
        assert house.call(key, "GET", "/memories", headers=headers).status_code == 200
    for any_key in (None, "made-up", key):
        assert set(house.call(any_key, "GET", "/health").raise_for_status().json()) == {"status", "model", "timestamp"}
    listed, secret = house.cli("list").stdout, key.rpartition("_")[2]
    assert listed.split()[:3] + listed.split()[4:] == [key.split("_")[1], "active", "secret", "ann", "phone"]
    assert not any(secret.encode() in file.read_bytes() for file in house.data.iterdir())


def test_a_browser_sends_its_key_as_a_subprotocol(house):
    key = house.key("ann")
    with house.socket(subprotocols=["realtime", f"openai-insecure-api-key.{key}"]) as connection:
        assert connection.subprotocol == "realtime"
        assert until(connection, "session.created")[0]["session"]["clarion"]["user_id"] == "ann"
    with pytest.raises(InvalidStatus, match="401"):
        house.socket(subprotocols=["realtime", "openai-insecure-api-key.wrong"])


def test_revoking_ends_that_keys_calls_and_never_reopens_the_server(house, errors):
    with house.leaving_nothing(), house.socket() as keyless:
        phone, laptop = made(house, "ann"), made(house, "ann")
        with pytest.raises(ConnectionClosedError, match="needs a key now"):
            until(keyless)
        with house.socket(phone) as lost, house.socket(laptop) as kept:
            assert house.cli("revoke", phone.split("_")[1]).exit_code == 0
            with pytest.raises(ConnectionClosedError, match=r"1008.*revoked"):
                until(lost)
            assert ask(kept, "Hello there.")[-1]["response"]["status"] == "completed"
    assert "stays closed" in house.cli("revoke", laptop).stderr
    with running(house.data) as restarted:
        for server in (house, restarted):
            assert {server.call(key, "GET", "/memories").status_code for key in (None, phone, laptop)} == {401}
    assert errors == []


def test_a_caller_learns_who_they_are_and_that_their_key_was_revoked(house):
    assert house.call(None, "GET", "/whoami?user_id=bob").json() == {"user_id": "bob", "signed_in": False}
    key = made(house, "ann")
    assert house.call(key, "GET", "/whoami?user_id=bob").json() == {"user_id": "ann", "signed_in": True}
    house.cli("revoke", key)
    assert house.call(key, "GET", "/whoami").json() == {"status": "revoked", "detail": "The key was revoked."}
    assert "status" not in house.call("made-up", "GET", "/whoami").json()


def test_signing_out_ends_only_that_sign_ins_sockets(house, errors):
    ann, bob = made(house, "ann"), made(house, "bob")
    with (
        house.leaving_nothing(),
        house.socket(ann, "sign_in=library") as left,
        house.socket(ann, "sign_in=phone") as phone,
        house.socket(bob, "sign_in=library") as bobs,
    ):
        assert house.call(ann, "POST", "/sign-out", json={"sign_in": "library"}).status_code == 204
        with pytest.raises(ConnectionClosedError, match=r"1008.*Signed out"):
            until(left)
        for kept in (phone, bobs):
            assert ask(kept, "Hello there.")[-1]["response"]["status"] == "completed"
    assert errors == []


def test_the_first_key_takes_over_what_was_stored_without_a_name(house):
    house.store(None, "My gate code is 4471.", metadata={"tags": ["home"]})
    house.store(None, "I sail.", user_id="bob")
    with house.socket(query="conversation_id=c") as connection:
        ask(connection, "Hello there.")
    for user in ("default", "ann"):  # so that both indexes are in RAM
        house.call(None, "POST", "/retrieve", json={"query": "gate code", "user_id": user})
    created = house.cli("create", "ann")
    assert "now belong to ann" in created.stderr
    assert "'bob' (1)" in created.stderr
    ann = created.stdout.strip()
    assert "4471" in house.call(ann, "POST", "/retrieve", json={"query": "What is my gate code?"}).json()["summary"]
    assert house.texts(ann, tag="home") == ["My gate code is 4471."]
    with house.socket(ann, "conversation_id=c&events=true") as connection:
        assert "Hello there." in json.dumps(until(connection, "clarion.history"))
    found = house.call(made(house, "default"), "POST", "/retrieve", json={"query": "gate code", "min_score": 0})
    assert found.json()["memories"] == []
    assert house.texts(made(house, "bob")) == ["I sail."]


@pytest.mark.parametrize("first", [("guest", "--no-adopt"), ("hub", "--act-for", "kid"), ("bob",)])
def test_nameless_memories_wait_when_the_first_key_is_not_their_owners(house, first):
    house.store(None, "My gate code is 4471.")
    house.store(None, "I sail.", user_id="bob")
    created = house.cli("create", *first)
    assert "'default' (1)" in created.stderr
    assert "My gate code is 4471." not in house.texts(created.stdout.strip())
    assert "has memories already" in house.cli("create", "bob", "--adopt").stderr
    assert house.texts(made(house, "ann", "--adopt")) == ["My gate code is 4471."]


def test_a_gateway_acts_for_its_users_and_no_others(house):
    hub = made(house, "hub", "--act-for", "ann", "--act-for", "openclaw:*")
    for user in ("ann", "openclaw:main", None):
        house.store(hub, f"I am {user}.", user_id=user)
    assert house.texts(house.key("ann")) == house.texts(hub, user_id="ann") == ["I am ann."]
    assert house.texts(hub) == ["I am None."]
    for user in ("anna", "openclaw", "default", "*"):
        assert house.call(hub, "GET", "/memories", params={"user_id": user}).status_code == 403
    with house.socket(hub, "user_id=bob") as connection:
        assert until(connection, "error")[-1]["error"]["code"] == "forbidden"
    with house.socket(hub) as connection:
        send(connection, "session.update", session={"clarion": {"user_id": "bob"}})
        assert until(connection, "error")[-1]["error"]["code"] == "forbidden"
        send(connection, "session.update", session={"clarion": {"user_id": "ann"}})
        assert until(connection, "session.updated")[-1]["session"]["clarion"]["user_id"] == "ann"


def test_while_the_database_is_down_known_keys_talk_and_nobody_new_gets_in(house, monkeypatch):
    known, unseen = house.key("ann"), house.key("bob")
    house.texts(known)

    async def down(*_, **__):
        raise StoreError("The database at /private/place is down.")

    monkeypatch.setattr(house.app.state.memory.database, "read", down)
    with house.socket(known) as connection:
        assert ask(connection, "Where do I live?")[-1]["response"]["status"] == "completed"
    refused = house.http.get("/memories", headers=bearer(unseen))
    assert (refused.status_code, "private" in refused.text) == (503, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("create", ""), "empty"), (("create", "a\nb"), "printable"), (("revoke", "abc"), "no such key")],
)
def test_mistakes_are_named_and_make_no_key(tmp_path, arguments, cause):
    with Database(tmp_path):
        pass
    failed = key_command(tmp_path, *arguments)
    assert (failed.exit_code, failed.stdout, cause in failed.stderr) == (1, "", True)
    assert "no keys" in key_command(tmp_path, "list").stderr


def test_a_mistyped_folder_does_not_pass_for_a_server_without_keys(tmp_path):
    assert "There is no memory in" in key_command(tmp_path / "typo", "list").stderr
    assert not (tmp_path / "typo").exists()
