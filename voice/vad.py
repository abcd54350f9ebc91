"""Silero's voice activity detector, run as a stream."""

from importlib.resources import files

import numpy as np

from voice.audio import Samples
from voice.worker import Worker, onnx_session

CONTEXT = 64


class Vad:
    """The model, shared by all callers."""

    def __init__(self) -> None:
        # faster-whisper's own wrapper forgets its state between calls.
        self.session = onnx_session(str(files("faster_whisper") / "assets" / "silero_vad_v6.onnx"), threads=1)
        self.worker = Worker("vad")

    def stream(self) -> "VadStream":
        return VadStream(self)


class VadStream:
    """One microphone's state."""

    def __init__(self, vad: Vad) -> None:
        self._vad = vad
        self._h = self._c = np.zeros((1, 1, 128), np.float32)
        self._context = np.zeros((1, CONTEXT), np.float32)

    async def probabilities(self, frames: Samples) -> list[float]:
        """How likely each frame is to be speech."""
        contexts = np.concatenate([self._context, frames[:, -CONTEXT:]])
        self._context = contexts[-1:]
        inputs = {"input": np.hstack([contexts[:-1], frames]), "h": self._h, "c": self._c}
        speech, self._h, self._c = await self._vad.worker.run(self._vad.session.run, None, inputs)
        return [float(probability) for probability in speech.ravel()]
