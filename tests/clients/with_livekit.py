"""One call through LiveKit. Arguments: the code that makes `session`, and a folder of speech. Prints what happened."""

import asyncio
import json
import logging
import sys
import time
from pathlib import Path

from livekit import rtc
from livekit.agents import Agent, function_tool
from livekit.agents.utils import http_context
from livekit.agents.voice import io

report = {"heard": [], "said": "", "audio_bytes": 0, "calls": [], "errors": []}


class Complaints(logging.Handler):
    def emit(self, record):
        report["errors"].append(record.getMessage())


class Microphone(io.AudioInput):
    to_say = b""

    async def __anext__(self):
        await asyncio.sleep(0.02)
        frame, self.to_say = self.to_say[:960], self.to_say[960:]
        return rtc.AudioFrame(frame.ljust(960, b"\0"), 24_000, 1, 480)


class Loudspeaker(io.AudioOutput):
    began = None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        report["audio_bytes"] += frame.data.nbytes
        if not self.began:
            self.began = time.time()
            self.on_playback_started(created_at=self.began)

    def flush(self):
        super().flush()
        self.ending = asyncio.get_running_loop().call_later(0.1, self._finish, False)

    def clear_buffer(self):
        self._finish(True)

    def _finish(self, interrupted):
        if self.began:
            played, self.began = time.time() - self.began, None
            self.on_playback_finished(playback_position=played, interrupted=interrupted)


@function_tool
async def weather(city: str):
    """The weather in a city."""
    report["calls"].append({"city": city})
    return "snow"


def note(event):
    if event["type"] == "response.output_audio_transcript.delta":
        report["said"] += event["delta"]


async def until_said(words):
    async with asyncio.timeout(30):
        while words not in report["said"]:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def main(recipe, speech):
    async with http_context.open():
        exec(recipe, made := {})
        session, agent = made["session"], Agent(instructions="Be brief.", tools=[weather])
        session.input.audio = microphone = Microphone(label="microphone")
        session.output.audio = Loudspeaker(label="loudspeaker", capabilities=io.AudioOutputCapabilities(pause=False))
        session.on("user_input_transcribed", lambda event: event.is_final and report["heard"].append(event.transcript))
        await session.start(agent)
        logging.getLogger("livekit").addHandler(Complaints(logging.WARNING))
        agent.realtime_llm_session.on("openai_server_event_received", note)
        session.generate_reply(instructions="Greet the user.")
        await until_said("Plums")
        await asyncio.sleep(3)  # LiveKit mutes the microphone while its echo canceller warms up
        for name, awaited in (("dog", "Biscuit"), ("weather", "snowing")):
            microphone.to_say = (speech / name).read_bytes()
            await until_said(awaited)
        await session.generate_reply(user_input="What is my boat called?")
        await session.aclose()


asyncio.run(main(sys.argv[1], Path(sys.argv[2])))
print(json.dumps(report))
