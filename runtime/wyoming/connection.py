"""Carries out one Wyoming client's events."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.event import Event, Eventable, async_write_event
from wyoming.handle import Handled, NotHandled
from wyoming.ping import Pong
from wyoming.tts import SynthesizeStopped

from runtime.call import Caller, Options, Refused
from runtime.services import Services
from runtime.wire import LONGEST_TEXT, checked, language_code
from runtime.wyoming.agent import Agent
from runtime.wyoming.inbound import Fields, VoiceChoice
from runtime.wyoming.info import describe
from voice import speakable, turns
from voice.audio import AudioFormat
from voice.endpoint import Detection
from voice.listener import Listener

SPOKEN = AudioFormat("pcm", 22_050)
CHUNK_BYTES = 4096
LONGEST_AUDIO_S = 300
SLOWEST_READER_S = 30


class Connection:
    def __init__(
        self, services: Services, agent: Agent, home: Caller, writer: asyncio.StreamWriter, tasks: asyncio.TaskGroup
    ) -> None:
        self._services, self._agent, self._home, self._writer = services, agent, home, writer
        self.listener = Listener(services.vad, services.stt, tasks, self._on_turn)
        self.listener.turns.detection, self.listener.language = Detection("manual"), services.settings.language
        self._converter = AudioChunkConverter(width=2, channels=1)
        self._words: list[str] = []
        self._audio_s = 0.0
        self._voice = services.voice_for(Options())
        self._clauses: speakable.Clauses | None = None
        self._text_left = LONGEST_TEXT

    async def handle(self, event: Event) -> None:
        """Raises `Refused`. Unknown events are dropped, as the protocol asks."""
        with checked():
            fields = Fields.model_validate(event.data or {})
        match event.type:
            case "describe":
                await self.send(describe(self._services))
            case "ping":
                await self.send(Pong(fields.text or None))
            case "transcript":
                await self.send(await self._reply(fields))
            case "transcribe":
                self.listener.language = self._language(fields.language)
                self.listener.hints = fields.transcript_names or ()
            case "audio-chunk":
                await self._hear(AudioChunk(fields.rate, fields.width, fields.channels, event.payload or b""))
            case "audio-stop":
                await self.listener.commit()
                await self.send(Transcript(" ".join(self._words), language=self.listener.language))
                self._words, self._audio_s = [], 0
            case "synthesize" if not self._clauses:  # in a stream it only repeats the chunks
                await self._start_speaking(fields.voice)
                await self._say(speakable.split(fields.text, hurry=True))
                await self.send(AudioStop())
            case "synthesize-start":
                await self._start_speaking(fields.voice)
                self._clauses, self._text_left = speakable.Clauses(hurry=True), LONGEST_TEXT
            case "synthesize-chunk" if self._clauses:
                self._text_left -= len(fields.text)
                if self._text_left < 0:
                    raise Refused("text_too_long", f"At most {LONGEST_TEXT} characters can be spoken at once.")
                await self._say(self._clauses.feed(fields.text))
            case "synthesize-stop" if self._clauses:
                await self._say(self._clauses.finish())
                await self.send(AudioStop())
                await self.send(SynthesizeStopped())
                self._clauses = None

    async def send(self, message: Eventable) -> None:
        async with asyncio.timeout(SLOWEST_READER_S):
            await async_write_event(message.event(), self._writer)

    async def _reply(self, fields: Fields) -> Handled | NotHandled:
        given, caller = fields.context, self._home
        if given and (name := given.conversation_id or given.device_id):
            caller = replace(caller, conversation_id=name)
        context = given.model_dump(exclude_unset=True) if given else None
        if not fields.text.strip():
            return NotHandled("I didn't catch that.", context)
        try:
            ended = await self._agent.ask(caller, fields.text.strip(), self._language(fields.language))
        except Refused as refusal:
            return NotHandled(str(refusal), context)
        if ended.status != "completed":
            return NotHandled(ended.reason, context)
        return Handled(ended.text, context, continue_conversation=ended.text.endswith("?"))

    def _language(self, tag: str | None) -> str:
        language = language_code(tag, self._services.settings.language)
        self._services.check(Options(language=language))
        return language

    async def _hear(self, chunk: AudioChunk) -> None:
        if len(chunk.audio) % (chunk.width * chunk.channels):
            raise Refused("invalid_audio", "An audio chunk must hold whole samples.")
        self._audio_s += chunk.seconds
        if self._audio_s > LONGEST_AUDIO_S:
            raise Refused("audio_too_long", f"At most {LONGEST_AUDIO_S} seconds can be transcribed at once.")
        await self.listener.feed(self._converter.convert(chunk).audio, AudioFormat("pcm", chunk.rate))

    def _on_turn(self, event: turns.TurnEvent) -> None:
        if isinstance(event, turns.Ended) and event.text:
            self._words.append(event.text)

    async def _start_speaking(self, choice: VoiceChoice | None) -> None:
        choice = choice or VoiceChoice()
        language = language_code(choice.language, self._services.settings.language)
        self._voice = self._services.voice_for(Options(voice=choice.name or "", language=language))
        await self.send(AudioStart(SPOKEN.rate, 2, 1))

    async def _say(self, clauses: Sequence[str]) -> None:
        for clause in clauses:
            with self._services.scheduler.live():
                audio = SPOKEN.encode(await self._voice.say(clause, 1, SPOKEN.rate))
            for start in range(0, len(audio), CHUNK_BYTES):
                await self.send(AudioChunk(SPOKEN.rate, 2, 1, audio[start : start + CHUNK_BYTES]))
