"""OpenAI's own client, with every event checked against its types."""

import asyncio
import json
from base64 import b64decode, b64encode
from contextlib import asynccontextmanager
from itertools import groupby

import numpy as np
import pytest
from openai import AsyncOpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

from llm_adapters.protocol import ToolCall
from runtime.realtime.session import FORMATS
from tests.llm_adapters.provider_server import Reply
from tests.recipes import recipe
from tests.speech import silence, speech

EVENTS = TypeAdapter(RealtimeServerEvent)
TEXT = {"output_modalities": ["text"]}
CLOSING = ["response.content_part.done", "response.output_item.done", "conversation.item.done", "response.done"]
LONG = Reply("Bananas are yellow. Cherries are red. " + "Plums are purple. " * 9)


@asynccontextmanager
async def connected(plugged, user, session=None, **query):
    client = AsyncOpenAI(base_url=f"{plugged.url}/v1", api_key="unused")
    async with client.realtime.connect(model="gpt-realtime", extra_query={"user_id": user, **query}) as connection:
        await until(connection, "session.created")
        if session:
            await connection.session.update(session={"type": "realtime", **session})
            await until(connection, "session.updated")
        yield connection


async def until(connection, kind):
    events = []
    async with asyncio.timeout(60):
        while not events or events[-1].type != kind:
            events.append(EVENTS.validate_json(await connection.recv_bytes(), strict=True))
            assert events[-1].type != "error" or kind == "error", events[-1].error
    return events


def message(text, role="user", **more):
    part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return {"type": "message", "role": role, "content": [part], **more}


async def ask(connection, text, wait_for="response.done", **response):
    await connection.conversation.item.create(item=message(text))
    await connection.response.create(response=response)
    return await until(connection, wait_for)


async def say(connection, text, codec="audio/pcm", pause=1.0):
    audio_format = FORMATS[codec]
    samples = np.concatenate([speech(text, audio_format.rate), silence(pause, audio_format.rate)])
    await connection.input_audio_buffer.append(audio=b64encode(audio_format.encode(samples)).decode())


def words(events):
    return "".join(event.delta for event in events if event.type.endswith(("transcript.delta", "text.delta")))


@pytest.mark.parametrize("codec", FORMATS)
async def test_a_spoken_turn(plugged, user, codec):
    plugged.store(user, "My dog is called Biscuit.")
    audio = {side: {"format": {"type": codec}} for side in ("input", "output")}
    async with connected(plugged, user, codec != "audio/pcm" and {"audio": audio}) as connection:
        await say(connection, "What is my dog called?", codec)
        events = await until(connection, "response.done")
    assert [kind for kind, _ in groupby(event.type for event in events)] == [
        *(f"input_audio_buffer.{stage}" for stage in ("speech_started", "speech_stopped", "committed")),
        *(f"conversation.item.{stage}" for stage in ("added", "done", "input_audio_transcription.completed")),
        *("response.created", "response.output_item.added", "conversation.item.added", "response.content_part.added"),
        *("response.output_audio_transcript.delta", "response.output_audio.delta"),
        *("response.output_audio.done", "response.output_audio_transcript.done", *CLOSING),
    ]
    assert "Biscuit" in words(events)
    heard = b"".join(b64decode(event.delta) for event in events if event.type == "response.output_audio.delta")
    assert 0.3 < len(FORMATS[codec].decode(heard)) / FORMATS[codec].rate < 3


async def test_push_to_talk(plugged, user):
    plugged.store(user, "I live in London.")
    async with connected(plugged, user, TEXT | {"audio": {"input": {"turn_detection": None}}}) as connection:
        await connection.input_audio_buffer.clear()
        await until(connection, "input_audio_buffer.cleared")
        await say(connection, "Where do I live?", pause=0)
        await connection.input_audio_buffer.commit()
        await connection.response.create()
        assert "London" in words(await until(connection, "response.done"))


async def test_text_with_instructions_and_metadata(plugged, user):
    plugged.deep.script(Reply("It is Canberra."))
    async with connected(plugged, user, TEXT | {"instructions": "Be brief."}) as connection:
        events = await ask(connection, "What is the capital of Australia?", metadata={"ticket": "7"})
        assert "Be brief." in plugged.told("system")[0]
        await ask(connection, "What is the capital of Peru?", instructions="Be grand.")
        assert "Be grand." in plugged.told("system")[0]
    assert words(events).endswith("It is Canberra.")
    assert not any("audio" in event.type for event in events)
    assert [event.response.metadata for event in events if hasattr(event, "response")] == [{"ticket": "7"}] * 2


async def test_items_are_inserted_read_and_deleted(plugged, user):
    async with connected(plugged, user, TEXT) as connection:
        items = connection.conversation.item
        await items.create(item=message("Second.", "assistant", id="b"))
        await items.create(item=message("First.", id="a"), previous_item_id="root")
        await items.create(item=message("Unwanted.", "assistant", id="c"))
        placed = [(await until(connection, "conversation.item.done"))[0].previous_item_id for _ in range(3)]
        assert placed == [None, None, "b"]
        await items.retrieve(item_id="a")
        assert (await until(connection, "conversation.item.retrieved"))[0].item.content[0].text == "First."
        await items.delete(item_id="c")
        await until(connection, "conversation.item.deleted")
        await items.create(item=message("Again.", id="a"))
        assert (await until(connection, "error"))[0].error.code == "item_create_duplicate_item_id"
        await items.retrieve(item_id="c", event_id="mine")
        error = (await until(connection, "error"))[0].error
        assert (error.code, error.event_id) == ("item_retrieve_invalid_item_id", "mine")
        await ask(connection, "What is the capital of Peru?")
    assert (plugged.told("user")[0], plugged.told("assistant")) == ("First.", ["Second."])


async def test_a_client_that_reconnects_may_replay_a_resumed_conversation(plugged, user):
    async with connected(plugged, user, TEXT, conversation_id="kept") as connection:
        events = await ask(connection, "My cat is called Miso.")
    told = [event.item.to_dict() for event in events if event.type == "conversation.item.done"]
    for replayed in (told, []):
        async with connected(plugged, user, TEXT, conversation_id="kept") as connection:
            previous = "root"
            for item in [*replayed, message("What is my cat called?", id=f"new{len(replayed)}")]:
                await connection.conversation.item.create(item=item, previous_item_id=previous)
                previous = item["id"]
            await connection.response.create()
            assert "Miso" in words(await until(connection, "response.done"))
        assert plugged.told("user").count("My cat is called Miso.") == 1


async def test_an_item_that_was_forgotten_can_still_be_truncated_and_deleted(plugged, user):
    async with connected(plugged, user, TEXT) as connection:
        echoed = (await ask(connection, "My locker number is 417."))[-1].response.output[0].id
        await ask(connection, "Forget my locker number.")
        await ask(connection, "Yes.")
        await connection.conversation.item.retrieve(item_id=echoed)
        assert not (await until(connection, "conversation.item.retrieved"))[-1].item.content[0].text
        await connection.conversation.item.truncate(item_id=echoed, content_index=0, audio_end_ms=100)
        await connection.conversation.item.delete(item_id=echoed)
        await until(connection, "conversation.item.deleted")


async def test_an_interrupted_reply_is_cut_to_what_was_played(plugged, user):
    plugged.deep.script(LONG)
    async with connected(plugged, user) as connection:
        await connection.response.create()
        item_id = (await until(connection, "response.output_audio.delta"))[-1].item_id
        for _ in range(2):
            await until(connection, "response.output_audio_transcript.delta")
        await say(connection, "Wait, stop.")
        done = (await until(connection, "response.done"))[-1].response
        assert (done.status, done.status_details.reason) == ("cancelled", "turn_detected")
        await connection.conversation.item.truncate(item_id=item_id, content_index=0, audio_end_ms=900)
        await connection.conversation.item.retrieve(item_id=item_id)
        kept = (await until(connection, "conversation.item.retrieved"))[-1].item.content[0].transcript
    assert kept.startswith("Bananas")
    assert "Cherries" not in kept


async def test_only_the_named_response_is_cancelled(plugged, user):
    plugged.deep.script(LONG)
    async with connected(plugged, user) as connection:
        await connection.response.create()
        await connection.response.cancel(response_id="resp_older")
        assert (await until(connection, "error"))[-1].error.code == "response_cancel_not_active"
        await until(connection, "response.output_audio.delta")
        await connection.output_audio_buffer.clear()
        done = (await until(connection, "output_audio_buffer.cleared"))[-2].response
    assert (done.status, done.status_details.reason) == ("cancelled", "client_cancelled")


async def test_a_function_tool(plugged, user):
    tool = {"type": "function", "name": "weather", "parameters": {"type": "object", "properties": {"city": {}}}}
    plugged.deep.script(Reply(calls=(ToolCall("call_1", "weather", '{"city": "Oslo"}'),)), Reply("It is snowing."))
    async with connected(plugged, user, TEXT | {"tools": [tool]}) as connection:
        events = await ask(connection, "What is the weather in Oslo?")
        [call] = [event for event in events if event.type == "response.function_call_arguments.done"]
        assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"})
        assert events[-1].response.output[-1].call_id == call.call_id
        output = {"type": "function_call_output", "call_id": call.call_id, "output": "snow"}
        await connection.conversation.item.create(item=output)
        await connection.response.create()
        assert words(await until(connection, "response.done")) == "It is snowing."
    assert plugged.told("tool") == ["snow"]


def test_the_recipe(plugged, capsys):
    plugged.store("ann", "My dog is called Biscuit.")
    exec(recipe("realtime.md", "OpenAI's Python SDK", plugged.url), {})
    assert "Biscuit" in capsys.readouterr().out
