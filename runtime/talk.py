"""A whole Realtime client, for the terminal. It imports nothing else of Clarion's, so it can be copied as a start."""

import asyncio
import json
import sys
import threading
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from websockets import ClientConnection, ConnectionClosed

RATE = 24_000
BYTES_PER_MS = 2 * RATE // 1000
FRAME_MS = 20
FRAME_BYTES = FRAME_MS * BYTES_PER_MS
SOUND_CARD_BUFFER_S = 0.06  # less crackles while a server on the same machine is busy
SETTLE_MS = 2000  # of quiet after a recording, which is longer than the server waits for a turn to go on


class TalkError(Exception):
    """The message is for the person at the terminal."""


async def talk(socket: ClientConnection, typing: bool, recording: bytes | None) -> bytes:
    """By keyboard, from a recording, or else by microphone. Returns the reply audio that no loudspeaker played."""
    client = Client(socket, live=recording is None)
    try:
        async with asyncio.TaskGroup() as tasks:
            receiving = tasks.create_task(client.receive())
            if typing:
                await client.type()
            elif recording is not None:
                await client.play(recording)
            else:
                await client.listen()
            receiving.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return bytes(client.unplayed)


class Client:
    """`unplayed` is reply audio, 16-bit mono at `RATE`, for a loudspeaker to take from the front."""

    def __init__(self, socket: ClientConnection, live: bool) -> None:
        self.unplayed = bytearray()
        self.idle = asyncio.Event()
        self.idle.set()
        self._socket, self._live = socket, live
        self._item_id, self._received = "", 0

    async def send(self, kind: str, **fields: Any) -> None:
        with suppress(ConnectionClosed):  # `receive` says why
            await self._socket.send(json.dumps({"type": kind, **fields}))

    async def receive(self) -> None:
        with suppress(ConnectionClosed):
            async for message in self._socket:
                await self._handle(json.loads(message))
        raise TalkError(self._socket.close_reason or "The server closed the connection.")

    async def _handle(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "input_audio_buffer.speech_started":
                self.idle.clear()
                if self._live and self.unplayed:  # an interruption: stop, and say how much was heard
                    heard_ms = max(self._received - len(self.unplayed), 0) // BYTES_PER_MS
                    self.unplayed.clear()
                    await self.send(
                        "conversation.item.truncate", item_id=self._item_id, content_index=0, audio_end_ms=heard_ms
                    )
            case "input_audio_buffer.speech_stopped":
                self.idle.set()
            case "conversation.item.input_audio_transcription.completed":
                print(f"You: {event['transcript']}")
            case "response.created":
                self.idle.clear()
                print("Clarion: ", end="", flush=True)
            case "response.output_item.added":
                self._item_id, self._received = event["item"]["id"], 0
            case "response.output_audio_transcript.delta" | "response.output_text.delta":
                print(event["delta"], end="", flush=True)
            case "response.output_audio.delta":
                self.unplayed += (audio := b64decode(event["delta"]))
                self._received += len(audio)
            case "response.done":
                details = event["response"]["status_details"] or {}
                print(f" [{details.get('error', {}).get('message', 'interrupted')}]" if details else "", flush=True)
                if details.get("reason") != "turn_detected":
                    self.idle.set()
            case "error":
                raise TalkError(event["error"]["message"])

    async def type(self) -> None:
        """Each line of standard input is a turn."""
        await self.send("session.update", session={"type": "realtime", "output_modalities": ["text"]})
        async for line in _typed_lines():
            item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": line}]}
            self.idle.clear()
            await self.send("conversation.item.create", item=item)
            await self.send("response.create")
            await self.idle.wait()

    async def play(self, recording: bytes) -> None:
        """Send a recording at the pace of speech, and then silence until the last reply is over."""
        loop, sent, quiet_ms = asyncio.get_running_loop(), 0, 0
        began = loop.time()
        while quiet_ms < SETTLE_MS:
            await self._append(recording[sent : sent + FRAME_BYTES].ljust(FRAME_BYTES, b"\0"))
            sent += FRAME_BYTES
            quiet_ms = quiet_ms + FRAME_MS if sent > len(recording) and self.idle.is_set() else 0
            await asyncio.sleep(began + sent / BYTES_PER_MS / 1000 - loop.time())

    async def listen(self) -> None:
        """Talk through the microphone and the loudspeaker until cancelled."""
        frames: asyncio.Queue[bytes] = asyncio.Queue()
        with _sound_card(frames, self.unplayed):
            print("Listening. Press Ctrl-C to stop.", file=sys.stderr)
            while True:
                await self._append(await frames.get())

    async def _append(self, audio: bytes) -> None:
        await self.send("input_audio_buffer.append", audio=b64encode(audio).decode())


@contextmanager
def _sound_card(frames: asyncio.Queue[bytes], unplayed: bytearray) -> Iterator[None]:
    loop = asyncio.get_running_loop()

    def exchange(heard: Any, to_play: Any, *_: Any) -> None:
        loop.call_soon_threadsafe(frames.put_nowait, bytes(heard))
        audio = unplayed[: len(to_play)]
        del unplayed[: len(audio)]
        to_play[:] = audio.ljust(len(to_play), b"\0")

    try:
        import sounddevice

        stream = sounddevice.RawStream(RATE, FRAME_BYTES // 2, None, 1, "int16", SOUND_CARD_BUFFER_S, callback=exchange)
    except Exception as error:  # PortAudio is missing, or has no device
        raise TalkError(f"The microphone cannot be opened ({error}). Try --text or --wav.") from None
    with stream:
        yield


async def _typed_lines() -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        # Its own reader: a daemon thread that holds the lock of `sys.stdin` would abort the interpreter's exit.
        with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as typed:
            for line in typed:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, "")

    threading.Thread(target=read, daemon=True).start()  # a pool's thread would hold up Ctrl-C until Enter
    while True:
        if sys.stdin.isatty():
            print("You: ", end="", flush=True)
        if not (line := await lines.get()):
            return
        if line.strip():
            yield line.strip()
