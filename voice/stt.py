"""Whisper, on a window only a little longer than the speech.

Whisper was trained on 30 s windows. Given a short one it misses the long silence that tells it to stop, and loops.
So the encoder sees the short window, and the decoder sees that followed by silence which was encoded once, at start.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ctranslate2 import StorageView
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from voice.audio import RATE, Samples
from voice.whisper_files import whisper_folder
from voice.worker import Worker

FULL_S = 30
SHORTEST_S = 8
MARGIN_S = 4
WIDER_BY_S = 8
BEAMS = 4
DOUBTFUL = -0.3  # mean log probability; a doubtful or looping guess is made again with more care
AT_ONCE = 2  # so that an outdated attempt cannot hold up the final one
STEPS_PER_S = 50
SILENCE_STEPS = 700
SILENCE_LEVEL = -0.6  # the log-mel floor beside speech of ordinary loudness
TOKENS_PER_S = 8
HINT_TOKENS = 48
OWN_NAME = "Clarion"  # always hinted, since any hint changes the scores that tell a noise from a word
LONGEST_NOISE_S = 0.8
LOOP = re.compile(r"(\b\w+\W+\w+\W+(?:\w+\W+){0,8}?)\1{2}", re.IGNORECASE)
SOUND_CAPTION = re.compile(r"\[[^]]*]|\([^)]*\)|\*[^*]*\*|♪")


@dataclass(frozen=True)
class _Guess:
    text: str
    log_probability: float
    no_speech: float
    looped: bool

    def is_noise(self, voiced_s: float) -> bool:
        """Whisper finds words in a sneeze, but not confidently. No sneeze sounds like a voice for long."""
        return self.log_probability < (-1.6 if voiced_s > LONGEST_NOISE_S and self.no_speech < 0.5 else -1.1)


class Transcriber:
    def __init__(self, model: str, device: str, threads: int) -> None:
        precision = "int8" if device == "cpu" else "default"
        self._whisper = WhisperModel(
            str(whisper_folder(model)),
            device,
            compute_type=precision,
            cpu_threads=threads,
            num_workers=AT_ONCE,
        )
        self._worker = Worker("stt", AT_ONCE)
        self.languages: list[str] = self._whisper.supported_languages
        # A GPU encodes the full window in a few milliseconds.
        self._shortest_s = SHORTEST_S if device == "cpu" else FULL_S
        silence = np.full((self._whisper.model.n_mels, 2 * FULL_S * STEPS_PER_S), SILENCE_LEVEL, np.float32)
        self._silence = self._whisper.encode(silence)
        self._decode(self._silence, 0, "en", ())

    async def transcribe(self, audio: Samples, voiced_s: float, language: str = "en", hints: Sequence[str] = ()) -> str:
        """The words in at most 30 s of audio, or nothing for a noise. Cancelling takes effect between passes."""
        seconds = len(audio) / RATE
        quick = max(seconds + MARGIN_S, self._shortest_s)
        guesses: list[_Guess] = []
        for window in sorted({min(length, FULL_S) for length in (quick, quick + WIDER_BY_S, FULL_S)}):
            encoded = await self._worker.run(self._encode, audio, window)
            guesses.append(
                await self._worker.run(self._decode, encoded, seconds, language, hints, BEAMS if guesses else 1)
            )
            guess = max(guesses, key=lambda each: (not each.looped, each.log_probability))
            doubtful = len(guesses) == 1 and voiced_s > LONGEST_NOISE_S and guess.log_probability < DOUBTFUL
            if not (doubtful or guess.looped):
                break
        text = " ".join(SOUND_CAPTION.sub("", guess.text).split())
        return text if any(map(str.isalnum, text)) and not guess.is_noise(voiced_s) else ""

    def _encode(self, audio: Samples, window_s: float) -> StorageView:
        steps = int(window_s * STEPS_PER_S)
        padded = np.pad(audio, (0, steps * RATE // STEPS_PER_S - len(audio)))
        encoded = self._whisper.encode(self._whisper.feature_extractor(padded, padding=0)[:, : 2 * steps])
        left = FULL_S * STEPS_PER_S - steps
        if not left:
            return encoded
        spread = np.linspace(steps, steps + left - 1, min(left, SILENCE_STEPS)).astype(int)
        joined = np.concatenate([np.asarray(encoded), np.asarray(self._silence)[:, spread]], axis=1)
        return StorageView.from_array(np.ascontiguousarray(joined))

    def _decode(
        self, encoded: StorageView, seconds: float, language: str, hints: Sequence[str], beams: int = 1
    ) -> _Guess:
        model = self._whisper.model
        tokenizer = Tokenizer(self._whisper.hf_tokenizer, model.is_multilingual, "transcribe", language)
        hinted = tokenizer.encode(f" {', '.join([OWN_NAME, *hints])}.")[:HINT_TOKENS]
        prompt = self._whisper.get_prompt(tokenizer, hinted, without_timestamps=True)
        # Nobody speaks faster than this, so a loop is cut short. CTranslate2 writes half of `max_length`.
        most = min(12 + int(TOKENS_PER_S * seconds), 220)
        [result] = model.generate(
            encoded,
            [prompt],
            beam_size=beams,
            max_length=max(2 * most, most + len(prompt)),
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        text = tokenizer.decode(tokens)
        return _Guess(text, result.scores[0], result.no_speech_prob, len(tokens) >= most or bool(LOOP.search(text)))
