"""Audio as it travels, and as the models want it."""

import audioop
from dataclasses import dataclass
from typing import Literal

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]
RATE = 16_000
FRAME = 512
FRAME_S = FRAME / RATE
_FULL_SCALE = 32768
_G711 = {"pcmu": (audioop.ulaw2lin, audioop.lin2ulaw), "pcma": (audioop.alaw2lin, audioop.lin2alaw)}


def resample(samples: Samples, rate: int, to: int) -> Samples:
    return np.asarray(soxr.resample(samples, rate, to), np.float32)


@dataclass(frozen=True)
class AudioFormat:
    """Mono audio: 16-bit little-endian PCM, or G.711."""

    codec: Literal["pcm", "pcmu", "pcma"] = "pcm"
    rate: int = 24_000

    def decode(self, data: bytes) -> Samples:
        pcm = data if self.codec == "pcm" else _G711[self.codec][0](data, 2)
        return np.asarray(np.frombuffer(pcm, "<i2") / _FULL_SCALE, np.float32)

    def encode(self, samples: Samples) -> bytes:
        pcm = (np.clip(samples, -1, 1) * (_FULL_SCALE - 1)).astype("<i2").tobytes()
        return pcm if self.codec == "pcm" else _G711[self.codec][1](pcm, 2)


class Framer:
    """Turns a stream of bytes, cut anywhere, into the 16 kHz frames that the models take."""

    def __init__(self, audio_format: AudioFormat) -> None:
        self.format = audio_format
        # The higher qualities hold audio back for twice as long.
        self._resampler = soxr.ResampleStream(audio_format.rate, RATE, 1, quality="LQ")
        self._half_sample = b""
        self._rest: Samples = np.empty(0, np.float32)

    def frames(self, data: bytes) -> Samples:
        data = self._half_sample + data
        whole = len(data) - (len(data) % 2 if self.format.codec == "pcm" else 0)
        self._half_sample = data[whole:]
        samples = np.concatenate([self._rest, self._resampler.resample_chunk(self.format.decode(data[:whole]))])
        framed, self._rest = np.split(samples, [len(samples) // FRAME * FRAME])
        return np.reshape(framed, (-1, FRAME))
