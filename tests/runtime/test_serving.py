"""The real server and models, over a real socket."""

import asyncio
import json
import os
import subprocess
from base64 import b64encode

import httpx2
import psutil
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from runtime.bench.caller import FORMAT, calling
from tests.llm_adapters.provider_server import ProviderServer, Reply
from tests.serving import CLARION, chat, serving, typed
from tests.speech import speech


async def test_a_spoken_fact_survives_a_restart_and_reaches_the_deep_model(tmp_path):
    with serving(tmp_path) as server:
        async with calling(server.socket_url()) as caller:
            wait, reply = await caller.ask(speech("My dog is called Biscuit."))
    assert wait and reply

    # The second start is warm, so it must need no network.
    with ProviderServer() as provider:
        provider.script(Reply("Your dog is called Biscuit. What a fine name.", delay=1), Reply(status=429))
        flags = ("--deep", "anthropic", "--deep-url", provider.url("anthropic"))
        with serving(tmp_path, *flags, ANTHROPIC_API_KEY="test", HF_HUB_OFFLINE="1") as server:
            async with calling(server.socket_url()) as caller:
                _, reply = await caller.ask(speech("What is my dog called?"))
                assert reply.lower().count("biscuit") == 1 and reply.endswith(". What a fine name.")
                assert "paris" in (await typed(caller, "What is the capital of France?")).lower()
        assert "dog is called biscuit" in json.dumps(provider.requests[0].body["messages"]).lower()


async def test_an_interruption_stops_the_voice(server, user):
    await chat(server, user, "I keep bees on the roof.", "My aunt lives in Oslo.", "I play the oboe on Sunday nights.")
    async with calling(server.socket_url(user_id=user)) as caller:
        caller.say(speech("What do you know about me?"))
        await caller.until("response.output_audio.delta")
        await asyncio.sleep(0.6)
        caller.say(speech("Wait, stop."))
        events = await caller.until("response.done")
    assert "input_audio_buffer.speech_started" in [event["type"] for event in events]
    assert events[-1]["response"]["status_details"] == {"type": "cancelled", "reason": "turn_detected"}
    assert "bees" not in events[-1]["response"]["output"][0]["content"][0]["transcript"]


async def test_push_to_talk(server, user):
    async with calling(server.socket_url(user_id=user)) as caller:
        await caller.send("session.update", session={"audio": {"input": {"turn_detection": None}}})
        audio = b64encode(FORMAT.encode(speech("What is my brother's name?"))).decode()
        await caller.send("input_audio_buffer.append", audio=audio)
        await caller.send("input_audio_buffer.commit")
        await caller.send("response.create")
        [item] = (await caller.until("response.done"))[-1]["response"]["output"]
    assert item["content"][0]["transcript"].startswith("I don't know")


async def test_callers_at_once_have_their_own_memories(server, user):
    names = ["Alfie", "Bruno", "Clover"]
    talks = [chat(server, user + name, f"My cat is called {name}.", "What is my cat called?") for name in names]
    for own, (_, answer) in zip(names, await asyncio.gather(*talks), strict=True):
        assert [name for name in names if name in answer] == [own]


BAD = [
    ("{not json", "invalid_json"),
    ("[" * 5000, "invalid_json"),
    ("[1]", "invalid_event"),
    ({"type": "make.tea"}, "unknown_event"),
    ({"type": "input_audio_buffer.append", "audio": "@@@"}, "invalid_audio"),
    (
        {"type": "session.update", "session": {"audio": {"input": {"format": {"type": "audio/mp3"}}}}},
        "unsupported_format",
    ),
    ({"type": "session.update", "session": {"audio": {"output": {"format": {"rate": 8}}}}}, "unsupported_format"),
    ({"type": "session.update", "session": {"clarion": {"timezone": "Mars"}}}, "invalid_value"),
    ({"type": "input_audio_buffer.append", "audio": "A" * 17 * 2**20}, "message_too_large"),
    ({"type": "response.cancel"}, "response_cancel_not_active"),
]


async def test_bad_input_is_named_and_the_call_goes_on(server, user):
    async with connect(server.socket_url(user_id=user)) as socket:
        await socket.recv()
        for message, code in BAD:
            await socket.send(message if isinstance(message, str) else json.dumps(message))
            assert json.loads(await socket.recv())["error"]["code"] == code
        await socket.send(json.dumps({"type": "session.update", "session": {}}))
        assert json.loads(await socket.recv())["type"] == "session.updated"


async def test_other_sites_and_hosts_are_refused(server):
    async with httpx2.AsyncClient(base_url=server.url) as http:
        assert (await http.get("/memories", headers={"Host": "evil.example"})).status_code == 421
        assert (await http.post("/forget", json={}, headers={"Origin": "https://evil.example"})).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        await connect(server.socket_url(), origin="https://evil.example")


async def test_a_hundred_hang_ups_leave_nothing_behind(server, user):
    async def hang_up(in_mid_reply):
        async with calling(server.socket_url(user_id=user)) as caller:
            await caller.send("response.create")
            if in_mid_reply:
                await caller.until("response.output_audio.delta")

    process = psutil.Process(server.process.pid)
    await hang_up(True)
    files, size = process.num_fds(), process.memory_info().rss
    for number in range(100):
        await hang_up(number % 4 == 0)
    await asyncio.sleep(0.5)
    assert process.num_fds() <= files + 8  # the database's pool may have grown
    assert process.memory_info().rss < size + 60e6


async def test_trace_prints_a_waterfall_and_no_words(server, user):
    await chat(server, user, "Where is my zeppelin?")
    command = [CLARION, "trace", "--url", server.url, "--user", user]
    printed = (await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, check=True)).stdout
    assert all(word in printed for word in ("gate_rule", "recall", "first_response", "█", "p95"))
    assert "zeppelin" not in printed


def test_a_missing_key_is_a_clear_error_at_start(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "OPENAI_API_KEY"}
    command = [CLARION, "serve", "--port", "0", "--data", tmp_path, "--deep", "openai"]
    result = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=60)
    assert result.returncode == 1
    assert "OPENAI_API_KEY" in result.stderr
