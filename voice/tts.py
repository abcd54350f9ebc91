"""Piper voices."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from piper import PiperConfig, PiperVoice, SynthesisConfig

from voice.audio import Samples, resample
from voice.pronunciation import spell_out
from voice.worker import Worker, onnx_session

VOICES = "rhasspy/piper-voices"
AUDIBLE = 0.015
ATTACK_S = 0.01
RELEASE_S = 0.04
SENTENCE_GAP_S = 0.22
CLAUSE_GAP_S = 0.06
VOLUME = 0.8


class Voice:
    def __init__(self, name: str, threads: int, steady: bool = False) -> None:
        """Load a voice by Piper's name for it, such as `en_US-john-medium`, or from an `.onnx` file.

        A `steady` voice says the same text the same way every time, for measuring.
        """
        config = PiperConfig.from_dict(json.loads(Path(_file(name, ".json")).read_bytes()))
        if steady:
            config.noise_scale = config.noise_w_scale = 0
        self.name = Path(name).stem
        self.language = config.espeak_voice.split("-")[0]
        self._piper = PiperVoice(session=onnx_session(_file(name), threads), config=config)
        self._worker = Worker("tts")
        self._synthesise("Ready.", 1, config.sample_rate)

    async def say(self, text: str, speed: float, rate: int) -> Samples:
        """One clause, starting on its first sound and ending with the gap that should follow it."""
        return await self._worker.run(self._synthesise, text, speed, rate)

    def _synthesise(self, text: str, speed: float, rate: int) -> Samples:
        style = SynthesisConfig(length_scale=self._piper.config.length_scale / speed, volume=VOLUME)
        words = spell_out(text) if self.language == "en" else text
        # Piper reads [[…]] as raw phonemes.
        chunks = [chunk.audio_float_array for chunk in self._piper.synthesize(words.replace("[[", "["), style)]
        audio = resample(np.concatenate([np.zeros(1, np.float32), *chunks]), self._piper.config.sample_rate, rate)
        if not len(audible := np.flatnonzero(np.abs(audio) > AUDIBLE)):
            return audio[:0]
        gap = SENTENCE_GAP_S if text.endswith((".", "!", "?")) else CLAUSE_GAP_S
        trimmed = audio[max(audible[0] - int(ATTACK_S * rate), 0) : audible[-1] + int(RELEASE_S * rate)]
        return np.pad(trimmed, (0, int(gap * rate / speed)))


def _file(name: str, suffix: str = "") -> str:
    if name.endswith(".onnx"):
        return name + suffix
    if name.count("-") != 2:
        raise ValueError(f"{name!r} is neither a Piper voice, such as en_US-john-medium, nor an .onnx file")
    locale, speaker, quality = name.split("-")
    path = f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx{suffix}"
    cached = try_to_load_from_cache(VOICES, path)
    return cached if isinstance(cached, str) else hf_hub_download(VOICES, path)
