"""One caller's ears: microphone bytes in, turn events out."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from voice.audio import FRAME, FRAME_S, AudioFormat, Framer, Samples
from voice.echo import COMPARED_FRAMES, Echo
from voice.stt import Transcriber
from voice.turns import LONGEST_STRETCH, Abandon, Action, Stretch, TurnEvent, Turns
from voice.vad import Vad

STALL_S = 0.5
FADED = 0.03
BATCH_FRAMES = 32
MOST_WAITING_STRETCHES = 4


class Listener:
    def __init__(
        self, vad: Vad, stt: Transcriber, tasks: asyncio.TaskGroup, on_event: Callable[[TurnEvent], None]
    ) -> None:
        self.turns = Turns()
        self.echo = Echo()
        self.language = "en"
        self.hints: Sequence[str] = ()
        self.speech_ended_at = 0.0
        self.transcribed_during = (0.0, 0.0)
        self._vad, self._stt, self._tasks, self._on_event = vad.stream(), stt, tasks, on_event
        self._framer = Framer(AudioFormat())
        self._loudest = 0.0
        self._frames: deque[Samples] = deque(maxlen=2 * LONGEST_STRETCH)
        self._jobs: dict[Stretch, asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()  # so that one caller's backlog cannot hold up the others
        self._loop = asyncio.get_running_loop()
        self._stall: asyncio.TimerHandle | None = None

    async def feed(self, data: bytes, audio_format: AudioFormat) -> None:
        if audio_format != self._framer.format:
            self._framer = Framer(audio_format)
        arrived = self._loop.time()
        self._stop_timer()
        frames = self._framer.frames(data)
        for start in range(0, len(frames), BATCH_FRAMES):
            batch = frames[start : start + BATCH_FRAMES]
            for frame, probability in zip(batch, await self._vad.probabilities(batch), strict=True):
                self._hear(frame, probability, arrived)
            if len(self._jobs) > MOST_WAITING_STRETCHES:
                await asyncio.wait(self._jobs.values())
        self._stall = self._loop.call_later(STALL_S, self._fill_silence, STALL_S)

    async def commit(self) -> None:
        """End the turn now. Its `Ended` event has been given by the time this returns."""
        self._act(self.turns.commit())
        while self._jobs:
            await asyncio.wait(self._jobs.values())

    def clear(self) -> None:
        """Drop the turn in progress."""
        self._stop_timer()
        self._act(self.turns.clear())

    def _hear(self, frame: Samples, probability: float, arrived: float) -> None:
        self._frames.append(frame)
        self.echo.tick()
        could_start = not self.turns.talking and probability >= self.turns.detection.threshold
        if could_start and self.echo.explains(self._last(COMPARED_FRAMES)):
            probability = 0
        actions = self.turns.frame(probability)
        # The detector lets go of a voice some frames late, so the end of speech is taken from the level.
        peak = float(np.abs(frame).max())
        self._loudest = max(self._loudest, peak) if self.turns.speaking else 0
        if self.turns.last_voiced == self.turns.now and peak >= FADED * self._loudest:
            self.speech_ended_at = arrived
        self._act(actions)

    def _last(self, count: int) -> Samples:
        return np.array([*islice(reversed(self._frames), count)][::-1])

    def _fill_silence(self, seconds: float) -> None:
        """Frames have stopped coming in mid-turn, so time passes as silence."""
        if self.turns.speaking and self.turns.detection.mode != "manual":
            for _ in range(round(seconds / FRAME_S)):
                self._hear(np.zeros(FRAME, np.float32), 0, self._loop.time())
            self._stall = self._loop.call_later(FRAME_S, self._fill_silence, FRAME_S)

    def _stop_timer(self) -> None:
        if self._stall:
            self._stall.cancel()

    def _act(self, actions: list[Action]) -> None:
        for action in actions:
            match action:
                case Stretch(start, end):
                    audio = self._last(self.turns.now - start)[: end - start].ravel()
                    self._jobs[action] = self._tasks.create_task(self._transcribe(action, audio))
                case Abandon(stretch):
                    if job := self._jobs.pop(stretch, None):
                        job.cancel()
                case _:
                    self._on_event(action)

    async def _transcribe(self, stretch: Stretch, audio: Samples) -> None:
        began = self._loop.time()
        async with self._one_at_a_time:
            text = await self._stt.transcribe(audio, stretch.voiced * FRAME_S, self.language, self.hints)
        self.transcribed_during = (began, self._loop.time())
        del self._jobs[stretch]
        self._act(self.turns.transcribed(stretch, text))
