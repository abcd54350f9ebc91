import asyncio
import json
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import async_read_event
from wyoming.handle import Handled
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop

from runtime.call import Refused
from runtime.settings import Settings
from runtime.wyoming import inbound, server
from tests.plugged import free_port
from tests.recipes import recipe
from tests.speech import silence, speech
from tests.waiting import eventually
from voice.audio import AudioFormat


async def request(plugged, *messages, until=None):
    """On a connection of its own, as Home Assistant does it."""
    async with AsyncTcpClient("127.0.0.1", plugged.wyoming_port) as client, asyncio.timeout(60):
        for message in messages:
            await client.write_event(message.event())
        events = [await client.read_event()]
        while until and events[-1].type != until:
            events.append(await client.read_event())
        return events


async def ask(plugged, text, conversation):
    [event] = await request(plugged, Transcript(text, {"conversation_id": conversation}, "en-GB"))
    assert event.type == "handled", event
    return Handled.from_event(event)


async def transcribe(plugged, audio, rate):
    chunks = [AudioChunk(rate, 2, 1, audio[start : start + 2048]) for start in range(0, len(audio), 2048)]
    [event] = await request(plugged, Transcribe(language="en"), AudioStart(rate, 2, 1), *chunks, AudioStop())
    return Transcript.from_event(event).text


async def test_it_describes_an_agent_a_recogniser_and_a_voice(plugged):
    info = Info.from_event((await request(plugged, Describe()))[0])
    for model in (info.asr[0].models[0], info.tts[0].voices[0], info.handle[0].models[0]):
        assert model.installed
        assert "en" in model.languages
    assert not info.intent


async def test_a_ping_needs_no_text(plugged):
    assert [event.type for event in await request(plugged, Ping())] == ["pong"]


async def test_a_conversation_goes_on_across_connections(plugged):
    await ask(plugged, "My locker number is 417.", "first")
    answer = await ask(plugged, "What is my locker number?", "second")
    assert "417" in answer.text
    assert answer.context == {"conversation_id": "second"}
    assert (await ask(plugged, "Forget my locker number.", "second")).continue_conversation
    assert "417" in str(plugged.memories("home"))
    await ask(plugged, "Yes.", "second")
    assert eventually(lambda: "417" not in str(plugged.memories("home")))


async def test_speech_is_transcribed_and_silence_is_not(plugged):
    spoken = np.concatenate([silence(0.3, 16_000), speech("Turn on the kitchen light.", 16_000)])
    assert "kitchen light" in await transcribe(plugged, AudioFormat().encode(spoken), 16_000)
    assert await transcribe(plugged, AudioFormat().encode(silence(1, 16_000)), 16_000) == ""


@pytest.mark.parametrize("streamed", [False, True])
async def test_text_is_spoken_once(plugged, streamed):
    whole = Synthesize("The door is open. Please close it.")
    if streamed:
        chunks = SynthesizeChunk("The door is open. Ple"), SynthesizeChunk("ase close it.")
        events = await request(plugged, SynthesizeStart(), *chunks, whole, SynthesizeStop(), until="synthesize-stopped")
        events.pop()
    else:
        events = await request(plugged, whole, until="audio-stop")
    start, *chunks, stop = events
    assert (start.type, stop.type) == ("audio-start", "audio-stop")
    heard = await transcribe(plugged, b"".join(chunk.payload for chunk in chunks), start.data["rate"])
    assert (heard.count("door"), heard.count("close")) == (1, 1)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"GET / HTTP/1.1\r\n", "invalid_event"),
        (b"[]\n", "invalid_event"),
        (b'{"type": "audio-chunk", "payload_length": 99999999999}\n', "message_too_large"),
        (b'{"type": "audio-chunk", "payload_length": 1}\nx', "invalid_audio"),
        (b'{"type": "transcript", "data": {"text": 5}}\n', "invalid_value"),
        (b'{"type": "transcribe", "data": {"language": "tlh"}}\n', "invalid_value"),
    ],
)
async def test_bad_input_gets_an_error(plugged, sent, code):
    reader, writer = await asyncio.open_connection("127.0.0.1", plugged.wyoming_port)
    with closing(writer):
        writer.write(sent)
        assert (await async_read_event(reader)).data["code"] == code


VALUES = st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.lists(st.integers(), max_size=2)
HEADERS = st.dictionaries(st.sampled_from(["type", "data", "data_length", "payload_length"]), VALUES)


@given(HEADERS, st.binary(max_size=20))
def test_any_header_is_read_or_refused(header, rest):
    async def read():
        reader = asyncio.StreamReader()
        reader.feed_data(json.dumps(header).encode() + b"\n" + rest)
        reader.feed_eof()
        with suppress(Refused, EOFError):
            return await inbound.read(reader)

    event = asyncio.run(read())
    assert event is None or len(event.payload or b"") <= len(rest)


async def test_an_address_that_is_not_listed_is_refused():
    settings = Settings(wyoming_user="home", wyoming_allow="127.0.0.2", wyoming_port=free_port())
    async with server.prepare(settings)(services=None):
        [event] = await request(settings, Describe())
    assert event.data == {"code": "forbidden", "text": "127.0.0.1 is not listed in --wyoming-allow."}


def test_a_bad_list_is_named():
    with pytest.raises(ValueError, match="--wyoming-allow"):
        server.prepare(Settings(wyoming_user="home", wyoming_allow="kitchen"))


def test_the_recipe(plugged, capsys):
    exec(recipe("home-assistant.md", "Checking the port", plugged.url).replace("10700", str(plugged.wyoming_port)), {})
    assert capsys.readouterr().out.strip()
    assert eventually(lambda: "My cat is called Miso." in plugged.memories("home"))
