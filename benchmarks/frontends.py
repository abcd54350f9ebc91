"""What each frontend adds to first audio: `python -m benchmarks.frontends [--turns N]`.

Server and clients share this process, and so one clock. A frontend's cost is the wait that its client sees, less the
time that the conversation itself took for the same turn, so the models' own variation drops out.
"""

import asyncio
import json
import os
import socket
import statistics
import tempfile
from base64 import b64encode
from collections import defaultdict
from functools import partial
from pathlib import Path
from time import monotonic

import click
import uvicorn
import uvloop
from websockets import connect
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.tts import Synthesize

from memory.records import NewMemory
from runtime.app import create_app, running
from runtime.conversation import Conversation
from runtime.realtime.session import FORMATS
from runtime.server import configure
from runtime.settings import Settings
from runtime.wyoming.agent import Agent
from tests import phone
from tests.plugged import OWNERS_NUMBER, free_port
from tests.speech import silence, speech
from voice.audio import AudioFormat
from voice.listener import Listener
from voice.tts import Voice

FACT, QUESTION = "My dog is called Biscuit.", "What is my dog called?"
PACKET_S = 0.02
TICK_S = 0.001  # of uvloop's clock, which traces use
calls = defaultdict(list)  # each watched method's (start, end) times


def watch(owner, name):
    method = getattr(owner, name)

    async def watched(*arguments):
        calls[name].append(times := [monotonic(), None])
        result = await method(*arguments)
        times[1] = monotonic()
        return result

    setattr(owner, name, watched)


def added(services, sent_at, heard_at):
    """The trace starts when the last voiced packet reached the conversation, which says which packet that was."""
    trace = services.traces.of("default")[0]
    [inside] = [span for span in trace.spans if span.stage == "first_audio"]
    last_voiced = sum(start <= inside.start + TICK_S for start, _ in calls["hear"]) - 1
    return heard_at - sent_at[last_voiced] - (inside.end - inside.start)


async def stream(audio_format, send, sent_at, tail_s):
    audio = audio_format.encode(speech(QUESTION, audio_format.rate))
    audio += audio_format.encode(silence(tail_s, audio_format.rate))
    size, began = len(audio_format.encode(silence(PACKET_S, audio_format.rate))), monotonic()
    for start in range(0, len(audio), size):
        sent_at.append(monotonic())
        await send(audio[start : start + size])
        await asyncio.sleep(began + len(sent_at) * PACKET_S - monotonic())


async def realtime(codec, services):
    async with connect(f"ws://127.0.0.1:{services.settings.port}/v1/realtime") as client:

        async def append(audio):
            await client.send(json.dumps({"type": "input_audio_buffer.append", "audio": b64encode(audio).decode()}))

        formats = {side: {"format": {"type": codec}} for side in ("input", "output")}
        await client.send(json.dumps({"type": "session.update", "session": {"audio": formats}}))
        speaking = asyncio.create_task(stream(FORMATS[codec], append, sent_at := [], 30))
        while json.loads(await client.recv())["type"] != "response.output_audio.delta":
            pass
        speaking.cancel()
        return added(services, sent_at, monotonic())


async def twilio(services):
    async with phone.calling(services.settings.twilio_port, OWNERS_NUMBER) as line:
        await line.reply()  # the greeting
        first = len(line.received_at)
        await line.say(speech(QUESTION, 8000))
        await line.until(lambda: len(line.received_at) > first)
        return added(services, line.sent_at, line.received_at[first])


async def wyoming(services):
    """As Home Assistant does it: recognise, answer and speak, each on a new connection."""
    connected = partial(AsyncTcpClient, "127.0.0.1", services.settings.wyoming_port)
    async with connected() as client:

        async def chunk(audio):
            await client.write_event(AudioChunk(16_000, 2, 1, audio).event())

        await client.write_event(Transcribe().event())
        await client.write_event(AudioStart(16_000, 2, 1).event())
        await stream(AudioFormat("pcm", 16_000), chunk, [], 0.7)
        began = monotonic()
        await client.write_event(AudioStop().event())
        heard = await client.read_event()
    async with connected() as client:
        await client.write_event(Transcript(heard.data["text"]).event())
        answer = await client.read_event()
    async with connected() as client:
        await client.write_event(Synthesize(answer.data["text"]).event())
        while (await client.read_event()).type != "audio-chunk":
            pass
        inside = [calls[name][0] for name in ("commit", "ask", "say")]
        return monotonic() - began - sum(end - start for start, end in inside)


FRONTENDS = {
    "Realtime, PCM": partial(realtime, "audio/pcm"),
    "Realtime, G.711": partial(realtime, "audio/pcmu"),
    "Twilio": twilio,
    "Wyoming": wyoming,
}


async def measure(data, turns):
    os.environ["TWILIO_AUTH_TOKEN"] = phone.TOKEN
    listener = socket.create_server(("127.0.0.1", 0))
    ports = {"port": listener.getsockname()[1], "twilio_port": free_port(), "wyoming_port": free_port()}
    users = {"twilio_users": f"{OWNERS_NUMBER}=default", "wyoming_user": "default"}
    settings = Settings(data=data, twilio_url=phone.PUBLIC, **users, **ports)
    for rate in (8000, 16_000, 24_000):
        speech(QUESTION, rate)
    for owner, name in ((Conversation, "hear"), (Listener, "commit"), (Agent, "ask"), (Voice, "say")):
        watch(owner, name)
    async with running(app := create_app(settings), settings) as services:
        await services.memory.store("default", NewMemory(FACT))
        server = uvicorn.Server(configure(app))
        serving = asyncio.create_task(server.serve([listener]))
        print("| Frontend | Added, median | Added, worst |\n|---|---|---|")
        for name, turn in FRONTENDS.items():
            costs = []
            for _ in range(turns):
                await asyncio.sleep(0.5)  # the last turn's capture
                calls.clear()
                costs.append(1000 * await asyncio.wait_for(turn(services), 60))
            print(f"| {name} | {statistics.median(costs):.1f} ms | {max(costs):.1f} ms |", flush=True)
        server.should_exit = True
        await serving


@click.command()
@click.option("--turns", default=20, help="For each frontend.")
def main(turns):
    with tempfile.TemporaryDirectory() as data:
        uvloop.run(measure(Path(data), turns))


if __name__ == "__main__":
    main()
