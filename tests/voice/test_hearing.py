"""The real detector, recogniser and voices."""

import asyncio

import numpy as np
import pytest

from tests.speech import silence, speech
from voice.audio import RATE, AudioFormat
from voice.echo import repeats
from voice.listener import Listener
from voice.stt import Transcriber
from voice.tts import Voice
from voice.turns import Ended, Started
from voice.vad import Vad

FORMAT = AudioFormat("pcm", RATE)
STEP = RATE // 25


@pytest.fixture(scope="module")
def models():
    return Vad(), Transcriber("openai/whisper-base", "cpu", 2)


async def listen(models, microphone, played=None):
    events = []
    async with asyncio.TaskGroup() as tasks:
        listener = Listener(*models, tasks, events.append)
        for start in range(0, len(microphone), STEP):
            if played is not None and start < len(played):
                listener.echo.played(played[start and start + 2 * STEP : start + 3 * STEP])
            await listener.feed(FORMAT.encode(microphone[start : start + STEP]), FORMAT)
        await listener.commit()
        listener.clear()
    return events


def words(events):
    return " ".join(event.text for event in events if isinstance(event, Ended)).lower().strip()


async def test_noises_are_no_turn_but_thank_you_is(models):
    random, seconds = np.random.default_rng(1), np.arange(3 * RATE) / RATE
    chords = sum(np.sin(2 * np.pi * pitch * (1 + (seconds // 0.5) % 3 / 4) * seconds) for pitch in (220, 277, 330))
    clap = random.normal(0, 0.5, RATE) * np.exp(-seconds[:RATE] * 40)
    for noise in (silence(2, RATE), random.normal(0, 0.05, 2 * RATE), 0.1 * chords, clap):
        assert words(await listen(models, noise)) == ""
    assert "thank you" in words(await listen(models, np.concatenate([clap, speech("Thank you.", RATE)])))


async def test_every_word_of_a_two_minute_monologue_is_heard(models):
    things = ["window", "garden", "kitchen", "bicycle", "letter", "mountain", "river", "blanket", "table", "picture"]
    lines = [f"And after that we talked for a long time about the {thing}," for thing in things * 4]
    audio = np.concatenate([speech(line, RATE) for line in lines])
    heard = words(await listen(models, audio))
    assert len(audio) > 110 * RATE
    assert [word for word in (each.strip(".,") for each in heard.split()) if word in things] == things * 4


@pytest.mark.parametrize("reverberation", [0, 0.03])
async def test_our_own_echo_starts_no_turn_but_a_voice_over_it_does(models, reverberation):
    text = "The old harbour was built long ago, and ships still shelter there from the storms of winter."
    ours = await Voice("en_US-ljspeech-medium", 2, steady=True).say(text, 1, RATE)
    room = np.random.default_rng(0).normal(0, reverberation, 3000) * np.exp(-np.arange(3000) / 600)
    room[0] = 1
    echo = np.pad(np.convolve(ours, room) * 10 ** (-15 / 20), (int(0.15 * RATE), RATE))
    assert not any(isinstance(event, Started) for event in await listen(models, echo, ours))

    stop = speech("Wait, stop.", RATE)
    echo[2 * RATE : 2 * RATE + len(stop)] += stop
    started = next(event for event in await listen(models, echo, ours) if isinstance(event, Started))
    assert 1.5 < started.at < 2.1


def test_an_echo_is_also_known_by_its_words():
    assert repeats("ships still shelter their", "Ships still shelter there from storms.")
    assert not repeats("Monday", "Is it Friday or Monday?")
    assert not repeats("what about the ships", "Ships still shelter there from storms.")


async def test_speed_changes_the_length_and_brackets_are_not_phonemes():
    voice = Voice("en_US-ljspeech-medium", 2, steady=True)
    usual, quick = [await voice.say("This is an ordinary sentence.", speed, RATE) for speed in (1, 1.5)]
    assert len(quick) < 0.85 * len(usual)
    assert len(await voice.say("[[12345]]", 1, RATE)) > RATE
