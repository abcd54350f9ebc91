"""A caller's voice, which is not the agent's."""

import asyncio
import wave
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from voice.audio import AudioFormat
from voice.tts import Voice


@cache
def _voice():
    return Voice("en_US-john-medium", threads=2, steady=True)


@cache
def speech(text, rate=24_000):
    with ThreadPoolExecutor(1) as thread:  # tests call this from inside an event loop and from outside one
        return 0.7 * thread.submit(asyncio.run, _voice().say(text, 1.0, rate)).result()


def silence(seconds, rate=24_000):
    return np.random.default_rng(0).normal(0, 0.0003, int(seconds * rate)).astype(np.float32)


def write_wav(path, *parts, rate=24_000):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(AudioFormat().encode(np.concatenate(parts)))
    return path
