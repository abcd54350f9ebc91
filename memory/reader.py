"""Finds the words in a passage that answer a question, or finds that none do."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory import encoders
from memory.encoders import DENSE_MODEL

READER = "deepset/tinyroberta-squad2"
LONGEST_ANSWER_TOKENS = 14
ONE_TOKEN = 3  # with the marks at either end


@dataclass(frozen=True)
class Reading:
    """`certainty` is the log odds of `passage[start:end]` against "no answer"; `closeness` is a cosine of meanings."""

    start: int
    end: int
    certainty: float
    closeness: float


class Reader:
    def __init__(self) -> None:
        self._reader, self._embedder = encoders.load(READER), encoders.load(DENSE_MODEL)

    async def read(self, pairs: Sequence[tuple[str, str]]) -> list[Reading]:
        """One reading for each (question, passage)."""
        return await asyncio.to_thread(self._read, pairs) if pairs else []

    def is_common(self, word: str) -> bool:
        """Whether it is mostly written in lower case, so no name: the vocabulary is in order of frequency."""
        lower, capital = (self._reader.encode(f" {form}").ids for form in (word.lower(), word.capitalize()))
        return len(lower) == ONE_TOKEN and (len(capital) > ONE_TOKEN or lower < capital)

    def _read(self, pairs: Sequence[tuple[str, str]]) -> list[Reading]:
        texts = list({text for pair in pairs for text in pair})
        vectors = dict(zip(texts, self._embedder.embed(texts), strict=True))
        encodings = [self._reader.encode(pair) for pair in pairs]
        readings = []
        for (question, passage), encoding, logits in zip(pairs, encodings, self._reader.run(encodings), strict=True):
            tokens = [index for index, part in enumerate(encoding.sequence_ids) if part == 1]
            spans = logits[tokens, :1] + logits[tokens, 1]
            allowed = np.triu(np.tril(np.ones(spans.shape, bool), LONGEST_ANSWER_TOKENS - 1))
            first, last = np.unravel_index(np.where(allowed, spans, -np.inf).argmax(), spans.shape)
            start, end = encoding.offsets[tokens[first]][0], encoding.offsets[tokens[last]][1]
            certainty = float(spans[first, last] - logits[0].sum())
            readings.append(Reading(start, end, certainty, float(vectors[question] @ vectors[passage])))
        return readings
