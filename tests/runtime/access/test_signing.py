import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from websockets.exceptions import InvalidStatus

from runtime.access import signing
from tests.runtime.access.house import key_command, running, until

PRIVATE = Ed25519PrivateKey.generate()
PEM = PRIVATE.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
BODY = b'{"text": "I keep bees."}'


@pytest.fixture
def key_id(house, tmp_path):
    (tmp_path / "agent.pub").write_bytes(PEM)
    return house.cli("create", "agent", "--public-key", tmp_path / "agent.pub").stdout.strip()


def store(server, token, path="/store", body=BODY):
    return server.call(token, "POST", path, content=body, headers={"Content-Type": "application/json"})


def test_a_signed_request_is_served_once_by_all_servers_together(house, key_id):
    sign = partial(signing.sign, PRIVATE, key_id)
    token = sign("POST", "/store", BODY)
    with running(house.data) as other, ThreadPoolExecutor(6) as threads:
        statuses = [reply.status_code for reply in threads.map(partial(store, token=token), [house, other] * 3)]
    assert sorted(statuses) == [200, 401, 401, 401, 401, 401]
    assert house.texts(sign("GET", "/memories?limit=5"), limit=5) == ["I keep bees."]
    token = sign("GET", "/v1/realtime")
    with house.socket(subprotocols=["realtime", f"openai-insecure-api-key.{token}"]) as connection:
        assert until(connection, "session.created")[0]["session"]["clarion"]["user_id"] == "agent"
    with pytest.raises(InvalidStatus, match="401"):
        house.socket(token)
    house.cli("revoke", key_id)
    assert store(house, sign("POST", "/store", BODY)).status_code == 401


def test_a_token_is_good_for_nothing_else(house, key_id):
    sign = partial(signing.sign, PRIVATE, key_id)
    claims = jwt.decode(sign("POST", "/store", BODY), options={"verify_signature": False})

    def changed(key=PRIVATE, algorithm="EdDSA", kid=key_id, **changes):
        return jwt.encode(claims | changes, key, algorithm, {"kid": kid})

    for token, cause in [
        (sign("POST", "/store", b"{}"), "another body"),
        (sign("POST", "/forget", BODY), "another method, path or query"),
        (sign("POST", "/store?user_id=ann", BODY), "another method, path or query"),
        (sign("PATCH", "/store", BODY), "another method, path or query"),
        (changed(iat=time.time() - 2 * signing.WINDOW_S), "clock"),
        (changed(iat=time.time() + 2 * signing.WINDOW_S), "clock"),
        (changed(iat=float("nan")), "must claim"),
        (changed(jti="1"), "must claim"),
        (changed(Ed25519PrivateKey.generate()), "does not match"),
        (changed(None, "none"), "does not match"),
        (changed(PRIVATE.public_key().public_bytes_raw(), "HS256"), "does not match"),
        (changed(kid=house.key("ann").split("_")[1]), "not accepted"),
        (changed(kid="\0\ud800"), "not accepted"),
        (key_id, "not accepted"),
    ]:
        refused = store(house, token)
        assert (refused.status_code, cause in refused.text) == (401, True), refused.text
    upload = "/import?name=notes.txt"
    assert store(house, sign("POST", upload, b"I sail."), upload, b"I ski.").status_code == 401
    assert store(house, sign("POST", upload, b"I sail."), upload, b"I sail.").status_code == 200
    assert house.texts(sign("GET", "/memories")) == ["I sail."]


def test_public_keys_are_read_as_people_save_them(tmp_path):
    ssh = PRIVATE.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" me@home\n"
    for text in (ssh, b"\xef\xbb\xbf" + PEM.replace(b"\n", b"\r\n")):
        assert signing.read_public_key(text) == PRIVATE.public_key().public_bytes_raw()
    (tmp_path / "junk").write_bytes(b"\xff-----")
    assert "not an Ed25519" in key_command(tmp_path, "create", "a", "--public-key", tmp_path / "junk").stderr
