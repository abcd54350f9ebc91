"""Finds the words in a passage that answer a question, or finds that none do."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory import encoders

READER = "deepset/tinyroberta-squad2"
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LONGEST_ANSWER_TOKENS = 14


@dataclass(frozen=True)
class Reading:
    """Both figures are log odds: that `passage[start:end]` beats "no answer", and that the passage is on the subject."""

    start: int
    end: int
    certainty: float
    relevance: float


class Reader:
    def __init__(self) -> None:
        self._reader, self._ranker = encoders.load(READER), encoders.load(RANKER)

    async def read(self, question: str, passages: Sequence[str]) -> list[Reading]:
        return await asyncio.to_thread(self._read, question, passages) if passages else []

    def _read(self, question: str, passages: Sequence[str]) -> list[Reading]:
        pairs = [(question, passage) for passage in passages]
        encodings = [self._reader.encode(pair) for pair in pairs]
        readings = []
        for encoding, logits, [relevance] in zip(
            encodings, self._reader.run(encodings), self._ranker.logits(pairs), strict=True
        ):
            tokens = [index for index, part in enumerate(encoding.sequence_ids) if part == 1]
            spans = logits[tokens, :1] + logits[tokens, 1]
            allowed = np.triu(np.tril(np.ones(spans.shape, bool), LONGEST_ANSWER_TOKENS - 1))
            first, last = np.unravel_index(np.where(allowed, spans, -np.inf).argmax(), spans.shape)
            start, end = encoding.offsets[tokens[first]][0], encoding.offsets[tokens[last]][1]
            readings.append(Reading(start, end, float(spans[first, last] - logits[0].sum()), float(relevance)))
        return readings
