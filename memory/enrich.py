"""A text's class, emotions, topic and summary. The model chooses among fixed labels, so nothing is parsed."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from llm_adapters.protocol import Message, Prompt
from memory import gate, sentences
from memory.words import terms

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

SUMMARISED_OVER = 256
_LONGEST = 1500  # characters that the model reads

# One example for each topic, and the emotions in turn: a small model takes its labels, and their odds, from these.
_EXAMPLES = (
    ("The client moved our deadline again and I am sick of it.", "work", "anger"),
    ("My brother's wife had her baby this morning!", "family", "joy"),
    ("The tablets have to be taken twice a day.", "health", "neutral"),
    ("I don't know how I will pay the rent this month.", "money", "worry"),
    ("Our train to Vienna leaves at six.", "travel", "neutral"),
    ("We buried our old rabbit in the garden.", "pets", "sadness"),
    ("Why does bread need to rise twice?", "food", "curiosity"),
    ("The spare key is in the shed.", "home", "neutral"),
    ("It was so kind of Priya to drive me, she is a true friend.", "friends", "gratitude"),
    ("I never expected to pass that exam.", "education", "surprise"),
    ("I love painting and playing the piano.", "hobbies", "joy"),
    ("My phone keeps dropping the wifi, it's so annoying.", "technology", "anger"),
    ("Hockey practice is on Mondays.", "sport", "neutral"),
    ("It might rain later.", "other", "neutral"),
)
TOPICS = tuple(topic for _, topic, _ in _EXAMPLES)
EMOTIONS = tuple(dict.fromkeys(emotion for _, _, emotion in _EXAMPLES))
_LABEL = f"Label each message with its topic ({', '.join(TOPICS)}) and its emotion ({', '.join(EMOTIONS)})."
_SHOWN = [
    message
    for text, topic, emotion in _EXAMPLES
    for message in (Message("user", text), Message("assistant", f"Topic: {topic}. Emotion: {emotion}."))
]
_SUMMARISE = "Summarize the text in one short sentence. Use only what the text says."


@dataclass(frozen=True)
class Enrichment:
    classification: Literal["FILLER", "SEARCH"]
    emotions: list[str] | None = None
    topic: str | None = None
    summary: str | None = None


async def enrich(
    local: "LocalModel",
    text: str,
    *,
    classifier: gate.Classifier | None = gate.by_embedding,
    max_summary_tokens: int = 48,
    background: bool = True,
) -> Enrichment:
    """Filler returns early. With no `classifier` the text counts as content; with no tokens it gets no summary."""
    if classifier and not (await gate.classify(text, classifier)).search:
        return Enrichment("FILLER")
    prompt = Prompt(_LABEL, [*_SHOWN, Message("user", text[:_LONGEST])])
    _, topic = max(
        zip(await local.choose(prompt, TOPICS, opening="Topic:", background=background), TOPICS, strict=True)
    )
    chances = await local.choose(prompt, EMOTIONS, opening=f"Topic: {topic}. Emotion:", background=background)
    (best, first), *others = sorted(zip(chances, EMOTIONS, strict=True), reverse=True)
    close = [emotion for chance, emotion in others[:2] if chance > 0.6 * best and "neutral" not in (first, emotion)]
    long = len(text) > SUMMARISED_OVER and max_summary_tokens > 0
    summary = await _summary(local, text[:_LONGEST], max_summary_tokens, background) if long else None
    return Enrichment("SEARCH", [first, *close], topic, summary)


async def _summary(local: "LocalModel", text: str, max_tokens: int, background: bool) -> str:
    prompt = Prompt(_SUMMARISE, [Message("user", text)], max_tokens=max_tokens)
    return "".join([piece async for piece in local.stream(prompt, background=background)])
