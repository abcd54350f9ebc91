"""A phone caller that sends what Twilio documents for its voice webhook and for Media Streams."""

import asyncio
import json
import secrets
import time
from base64 import b64decode, b64encode
from contextlib import asynccontextmanager
from xml.etree import ElementTree

import httpx2
from twilio.request_validator import RequestValidator
from websockets import connect

from voice.audio import AudioFormat

PUBLIC, TOKEN = "https://phone.example.com", "not-a-real-token"
STREAM = "wss://phone.example.com/twilio/stream"
PACKET, PACKET_S = 160, 0.02
MULAW = AudioFormat("pcmu", 8000)


def signature(url, form=None, token=TOKEN):
    return {"X-Twilio-Signature": RequestValidator(token).compute_signature(url, form)}


async def ring(port, number, token=TOKEN):
    form = {"CallSid": f"CA{secrets.token_hex(16)}", "From": number, "To": "+14155550199", "CallerCity": ""}
    form |= {"Direction": "inbound", "CallerName": "Zoë & Co"}
    async with httpx2.AsyncClient(timeout=60) as http:
        headers = signature(f"{PUBLIC}/twilio/voice", form, token)
        return await http.post(f"http://127.0.0.1:{port}/twilio/voice", data=form, headers=headers)


def parameters(twiml):
    stream = ElementTree.fromstring(twiml).find("Connect/Stream")
    assert stream.get("url") == STREAM
    return {parameter.get("name"): parameter.get("value") for parameter in stream}


@asynccontextmanager
async def streaming(port, custom, token=TOKEN):
    headers = signature(STREAM, token=token)
    async with connect(f"ws://127.0.0.1:{port}/twilio/stream", additional_headers=headers) as socket:
        phone = Phone(socket)
        await socket.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
        media_format = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
        await phone.send("start", streamSid=phone.sid, customParameters=custom, mediaFormat=media_format)
        yield phone


@asynccontextmanager
async def calling(port, number):
    async with streaming(port, parameters((await ring(port, number)).text)) as phone:
        tasks = [asyncio.create_task(work) for work in (phone.listen(), phone.transmit())]
        yield phone
        for task in tasks:
            assert not task.done(), task.result()
            task.cancel()
        await phone.send("stop")
        await phone.socket.wait_closed()


class Phone:
    """While `stalled`, it plays nothing, and so returns no marks until it is cleared."""

    def __init__(self, socket):
        self.socket, self.sid = socket, f"MZ{secrets.token_hex(16)}"
        self.audio, self.cleared, self.stalled = b"", 0, False
        self.sent_at, self.received_at = [], []
        self._to_say, self._marks, self._sequence = bytearray(), [], 0

    async def send(self, event, **fields):
        self._sequence += 1
        message = {"event": event, "sequenceNumber": str(self._sequence), "streamSid": self.sid, event: fields}
        await self.socket.send(json.dumps(message))

    async def say(self, samples):
        self._to_say += MULAW.encode(samples)
        await self.until(lambda: not self._to_say)

    async def reply(self):
        """The next audio, up to a second's gap."""
        before = len(self.audio)
        await self.until(lambda: len(self.audio) > before and time.monotonic() - self.received_at[-1] > 1)
        return MULAW.decode(self.audio[before:])

    async def until(self, check):
        async with asyncio.timeout(60):
            while not check():  # noqa: ASYNC110
                await asyncio.sleep(PACKET_S)

    async def transmit(self):
        began = time.monotonic()
        while True:
            packet, self._to_say[:PACKET] = self._to_say[:PACKET].ljust(PACKET, b"\xff"), b""
            self.sent_at.append(time.monotonic())
            place = {"chunk": str(count := len(self.sent_at)), "timestamp": str(20 * count)}
            await self.send("media", track="inbound", payload=b64encode(packet).decode(), **place)
            await asyncio.sleep(began + count * PACKET_S - time.monotonic())

    async def listen(self):
        async for text in self.socket:
            message = json.loads(text)
            assert message["streamSid"] == self.sid
            assert message["event"] in ("media", "mark", "clear")
            if message["event"] == "media":
                self.received_at.append(time.monotonic())
                self.audio += b64decode(message["media"]["payload"])
            elif message["event"] == "mark":
                self._marks.append(message["mark"]["name"])
            else:
                self.cleared, self.stalled = self.cleared + 1, False
            while self._marks and not self.stalled:
                await self.send("mark", name=self._marks.pop(0))
