"""Answering a question from the user's own words, or finding that they do not answer it."""

from collections.abc import Sequence
from dataclasses import dataclass

from llm_adapters.trained import TrainedModel
from memory.language import jobs
from memory.language.grounding import grounded, signed

_MOST_TOKENS = 32


@dataclass(frozen=True)
class Answer:
    """With no `text`, `unknown` may say what was not told, in words that follow "I don't know"."""

    text: str = ""
    unknown: str = ""


async def answer(model: TrainedModel, question: str, passages: Sequence[str]) -> Answer:
    [written] = await model.write([jobs.answer(question, passages)], _MOST_TOKENS)
    source, (first, _, rest) = " ".join([*passages, question]), written.text.partition(" ")
    if first == jobs.NOTHING:
        return Answer(unknown=rest if grounded(rest, question) else "")
    return Answer(signed(written.text, source)) if passages and grounded(written.text, source) else Answer()
