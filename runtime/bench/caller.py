"""A caller with a microphone and a loudspeaker that both run in real time."""

import asyncio
import json
import time
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import numpy as np
from websockets.asyncio.client import ClientConnection, connect

from voice.audio import AudioFormat, Samples

FORMAT = AudioFormat()
FRAME = FORMAT.rate // 50
AUDIBLE = 0.02
HISS = 0.0003
PATIENCE_S = 60


def audible_span(samples: Samples) -> tuple[float, float] | None:
    loud = np.flatnonzero(np.abs(samples) > AUDIBLE)
    return (loud[0] / FORMAT.rate, loud[-1] / FORMAT.rate) if len(loud) else None


class Caller:
    """`sounds` holds when the loudspeaker was audible, as (from, to) on `time.monotonic`."""

    def __init__(self, socket: ClientConnection) -> None:
        self.sounds: list[tuple[float, float]] = []
        self._socket = socket
        self._events: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._unsaid: Samples = np.empty(0, np.float32)
        self._captured_until = self._speaker_free_at = time.monotonic()

    def say(self, samples: Samples) -> tuple[float, float]:
        """Returns at once, with the times of the first and the last voiced sample."""
        start = self._captured_until + len(self._unsaid) / FORMAT.rate
        self._unsaid = np.concatenate([self._unsaid, samples])
        first, last = audible_span(samples) or (0, 0)
        return start + first, start + last

    async def send(self, kind: str, **fields: Any) -> None:
        await self._socket.send(json.dumps({"type": kind, **fields}))

    async def until(self, kind: str) -> list[dict[str, Any]]:
        """The events since the last call, up to the next of this type."""
        events: list[dict[str, Any]] = []
        async with asyncio.timeout(PATIENCE_S):
            while not events or events[-1]["type"] != kind:
                events.append(await self._events.get())
        return events

    async def ask(self, samples: Samples) -> tuple[float | None, str]:
        """The seconds from the end of the question to the first sound of the reply, and its words."""
        self.sounds.clear()
        _, ended = self.say(samples)
        while True:
            response = (await self.until("response.done"))[-1]["response"]
            if response["status"] != "cancelled" and time.monotonic() > ended:
                break
        began = next((start for start, _ in self.sounds if start > ended), None)
        return began and began - ended, " ".join(item["content"][0]["transcript"] for item in response["output"])

    async def run_microphone(self) -> None:
        random = np.random.default_rng(0)
        while True:
            frame = random.normal(0, HISS, FRAME).astype(np.float32)
            part, self._unsaid = self._unsaid[:FRAME], self._unsaid[FRAME:]
            frame[: len(part)] += part
            self._captured_until += FRAME / FORMAT.rate
            await asyncio.sleep(self._captured_until - time.monotonic())
            await self.send("input_audio_buffer.append", audio=b64encode(FORMAT.encode(frame)).decode())

    async def run_loudspeaker(self) -> None:
        async for message in self._socket:
            event = json.loads(message)
            if event["type"] == "response.output_audio.delta":
                samples, start = FORMAT.decode(b64decode(event["delta"])), max(time.monotonic(), self._speaker_free_at)
                self._speaker_free_at = start + len(samples) / FORMAT.rate
                if span := audible_span(samples):
                    self.sounds.append((start + span[0], start + span[1]))
            self._events.put_nowait(event)


@asynccontextmanager
async def calling(url: str) -> AsyncIterator[Caller]:
    async with connect(url) as socket, asyncio.TaskGroup() as tasks:
        caller = Caller(socket)
        devices = [tasks.create_task(caller.run_microphone()), tasks.create_task(caller.run_loudspeaker())]
        await caller.until("session.created")
        yield caller
        for device in devices:
            device.cancel()
