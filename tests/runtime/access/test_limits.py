import asyncio
import base64
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed

from memory import export
from runtime.access import bodies, limits
from runtime.access.rates import Requests
from runtime.access.refusal import Denied
from tests.runtime.access.house import ask, send, until
from tests.speech import silence, speech
from tests.waiting import eventually
from voice.audio import AudioFormat

JSON = {"Content-Type": "application/json"}
TRICKY = st.text('"\\[]{}a', max_size=6)
VALUES = st.recursive(TRICKY, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3))


def depth(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


def nested(levels, value="x"):
    return nested(levels - 1, [value]) if levels else value


def plain(house, first_bytes=b""):
    """A connection that can hold very little unread."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(30)
    connection.connect(("127.0.0.1", house.port))
    connection.sendall(first_bytes)
    return connection


def append(connection, audio):
    send(connection, "input_audio_buffer.append", audio=base64.b64encode(audio).decode())


@given(VALUES, st.integers(limits.JSON_DEPTH - 4, limits.JSON_DEPTH + 1))
def test_depth_is_counted_as_a_parser_would(value, levels):
    assert bodies.too_deep(json.dumps(nested(levels, value)).encode()) == (levels + depth(value) > limits.JSON_DEPTH)


def test_large_and_deep_input_is_refused_with_its_limit(house):
    large = b" " * (limits.BODY_BYTES + 1)
    for content in (large, iter([large])):  # with its length stated, and without
        refused = house.call(None, "POST", "/store", content=content, headers=JSON)
        assert (refused.status_code, "2 MiB" in refused.text) == (413, True)
    assert house.call(None, "POST", "/import?name=a.txt", content=large).status_code == 200
    for path in ("/store", "/mcp"):
        assert "64 deep" in house.call(None, "POST", path, content=b"[" * 100_000, headers=JSON).text
    assert house.store(None, "[{" * 200)
    with plain(house, b"GET / HTTP/1.1\r\nA: " + b"a" * limits.HEAD_BYTES) as endless:
        assert endless.recv(1000).startswith(b"HTTP/1.1 431")
    with house.socket() as connection:
        for message, cause in (("[" * 100_000, "64 deep"), (" " * (16 * limits.MIB + 1), "16 MiB")):
            connection.send(message)
            assert cause in until(connection, "error")[-1]["error"]["message"]
        assert ask(connection, "Hello there.")[-1]["response"]["status"] == "completed"


def test_connections_are_limited_and_silent_ones_dropped(house, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 3)
    monkeypatch.setattr(limits, "PATIENCE_S", 1.5)
    head = b"POST /store HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
    with plain(house) as mute, plain(house, head) as slow_head, plain(house, head + b"\r\n{") as slow_body:
        with plain(house, head) as extra:
            assert b"limit of 3 connections" in extra.recv(1000)
        assert slow_body.recv(1000).startswith(b"HTTP/1.1 408")
        for dropped in (mute, slow_head):
            with suppress(ConnectionResetError):
                assert dropped.recv(1) == b""
        with house.socket() as connection:  # which may be silent for as long as it likes
            with pytest.raises(TimeoutError):
                connection.recv(10), connection.recv(2)
            assert ask(connection, "Hello there.")


def test_only_requests_side_by_side_are_metered():
    requests = Requests(rate=1)
    for _ in range(10_000):
        with requests.one("ann"):
            pass
    with ExitStack() as running:
        for _ in range(limits.UNMETERED_AT_ONCE + limits.BURST_S):
            running.enter_context(requests.one("ann"))
        with pytest.raises(Denied, match=r"429.*1 requests a second"):
            running.enter_context(requests.one("ann"))
        running.enter_context(requests.one("bob"))


def test_one_keys_flood_is_refused_and_leaves_room_for_another(house, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_AT_ONCE", 2)
    ann, bob = house.key("ann"), house.key("bob")
    unfinished = f"POST /store HTTP/1.1\r\nAuthorization: Bearer {ann}\r\nContent-Length: 9\r\n\r\n".encode()
    with plain(house, unfinished), plain(house, unfinished):
        eventually(lambda: len(house.app.state.keyring._holders) == 2)
        refused = house.call(ann, "GET", "/memories")
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert house.texts(bob) == []
    eventually(lambda: house.call(ann, "GET", "/memories").is_success)


def test_a_whole_recording_is_heard_and_a_flood_is_refused(house, monkeypatch):
    monkeypatch.setattr(limits, "AUDIO_BURST_S", 60)
    monkeypatch.setattr(limits, "AUDIO_RATE", 0.1)
    monkeypatch.setattr(limits, "EVENT_BURST", 20)
    monkeypatch.setattr(limits, "EVENT_RATE", 0.1)
    quiet, words = AudioFormat().encode(silence(40)), AudioFormat().encode(speech("The weather is lovely today."))
    with house.socket() as connection:
        append(connection, quiet + words)
        assert "weather" in until(connection, "conversation.item.input_audio_transcription.completed")[-1]["transcript"]
        append(connection, quiet)
        assert "This audio was not heard" in until(connection, "error")[-1]["error"]["message"]
        for _ in range(30):
            send(connection, "input_audio_buffer.clear")
        assert "events a second" in until(connection, "error")[-1]["error"]["message"]


def test_pings_are_answered_behind_a_backlog_and_a_hang_up_ends_it(house, monkeypatch):
    monkeypatch.setattr("runtime.conversation.Conversation.hear", lambda *_: asyncio.sleep(600))
    with house.leaving_nothing(), house.socket() as connection:
        for _ in range(20):
            append(connection, bytes(2**18))
        assert connection.ping().wait(20)


def test_a_caller_who_stops_reading_is_dropped_and_others_go_on(house, monkeypatch, errors):
    monkeypatch.setattr(limits, "UNSENT_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "PATIENCE_S", 3)
    services = house.app.state.services

    def flood(connection):
        with suppress(ConnectionClosed):
            send(connection, "session.update", session={"instructions": "a" * 60_000})
            for _ in range(1000):  # each is answered with the instructions
                send(connection, "session.update", session={})

    with house.leaving_nothing(), house.socket() as other, ThreadPoolExecutor(1) as thread:
        deaf = house.socket(sock=plain(house), max_queue=1, close_timeout=0)
        with deaf as connection:
            flooding = thread.submit(flood, connection)
            assert ask(other, "Hello there.")[-1]["response"]["status"] == "completed"
            flooding.result(30)
            eventually(lambda: services.callers == 1)
            eventually(lambda: len(house.server.server_state.connections) == 1)
            assert ask(other, "Hello again.")[-1]["response"]["status"] == "completed"
    assert errors == []


def test_a_download_that_is_not_read_is_dropped(house, monkeypatch):
    monkeypatch.setattr(limits, "PATIENCE_S", 0.3)

    async def endless(*_):
        while True:
            yield "a" * 2**16
            await asyncio.sleep(0)

    monkeypatch.setitem(export.FORMATS, "jsonl", endless)
    with house.leaving_nothing(), plain(house, b"GET /export HTTP/1.1\r\nHost: localhost\r\n\r\n") as deaf:
        assert deaf.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: not house.server.server_state.connections)
