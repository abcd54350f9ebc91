"""`python -m training.mishearing` speaks turns with Piper, and notes in `data/heard.tsv` what Whisper makes of them."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from random import Random

import click

from runtime.settings import Settings
from training import corpus
from voice.audio import RATE
from voice.stt import Transcriber
from voice.tts import Voice

_VOICES = ("en_US-john-medium", "en_US-ljspeech-medium")
_SPEEDS = (0.9, 1.3)
_MOST_WORDS = 20
_LEAST_SURVIVING = 0.6  # any fewer, and the turn's label would no longer fit it


def turns() -> list[str]:
    """The short ones whose labels do not repeat their words, less those that have been misheard already."""
    texts = {act.text for act in corpus.acts(False) if not act.wording}
    texts |= {turn.text for life in corpus.lives(False) for turn in life.turns if turn.asks}
    return sorted(text for text in texts - corpus.heard().keys() if 0 < len(_words(text)) <= _MOST_WORDS)


def is_useful(said: str, heard: str) -> bool:
    """Whether the words differ, beyond case and punctuation, and enough of them are left."""
    spoken, found = _words(said), _words(heard)
    return spoken != found and (Counter(spoken) & Counter(found)).total() >= _LEAST_SURVIVING * len(spoken)


def _words(text: str) -> list[str]:
    bare = ("".join(filter(str.isalnum, word)) for word in text.lower().replace("-", " ").split())
    return [word for word in bare if word]


async def _mishear(texts: Sequence[str], random: Random) -> int:
    voices = [Voice(name, threads=1, steady=True) for name in _VOICES]
    transcriber, added = Transcriber(Settings.stt_model, "cpu", threads=1), 0
    with (corpus.DATA / "heard.tsv").open("a", encoding="utf-8", buffering=1) as file:  # stopping keeps what is done
        for said in texts:
            audio = await random.choice(voices).say(said, random.uniform(*_SPEEDS), RATE)
            heard = await transcriber.transcribe(audio, len(audio) / RATE)
            if is_useful(said, heard):
                file.write(f"{said}\t{heard}\n")
                added += 1
    return added


@click.command()
@click.option("--count", type=click.IntRange(1), default=400, show_default=True, help="How many turns to speak.")
@click.option("--seed", default=0, show_default=True)
def main(count: int, seed: int) -> None:
    """Add to the mishearings that the language adapter is trained on."""
    random, texts = Random(seed), turns()
    chosen = random.sample(texts, min(count, len(texts)))
    click.echo(f"Added {asyncio.run(_mishear(chosen, random))} mishearings from {len(chosen)} turns.")


if __name__ == "__main__":
    main()
