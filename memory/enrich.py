"""A text's class, emotions, topic and summary. The model chooses among fixed labels, so nothing is parsed."""

from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from llm_adapters.protocol import Message, Prompt
from memory import gate, sentences
from memory.words import terms

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

SUMMARISED_OVER = 256
_CHARACTERS_A_TOKEN = 4
_SURE_TOPIC = 0.35
_DOUBT = 3  # a feeling is named only if it is this many times likelier than none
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
    ("I love painting and playing the piano.", "hobby", "joy"),
    ("My phone keeps dropping the wifi, it's so annoying.", "technology", "anger"),
    ("Hockey practice is on Mondays.", "sports", "neutral"),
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
_SUMMARISE = "Summarize the text in one short sentence. Use only words from the text."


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
    chances = await local.choose(prompt, TOPICS, opening="Topic:", background=background)
    topic = TOPICS[chances.index(max(chances))] if max(chances) >= _SURE_TOPIC else "other"
    chances = await local.choose(prompt, EMOTIONS, opening=f"Topic: {topic}. Emotion:", background=background)
    chances[EMOTIONS.index("neutral")] *= _DOUBT
    (best, first), *others = sorted(zip(chances, EMOTIONS, strict=True), reverse=True)
    close = [emotion for chance, emotion in others[:2] if chance > 0.6 * best and "neutral" not in (first, emotion)]
    long = len(text) > SUMMARISED_OVER and max_summary_tokens > 0
    summary = await _summary(local, text[:_LONGEST], max_summary_tokens, background) if long else None
    return Enrichment("SEARCH", [first, *close], topic, summary)


async def _summary(local: "LocalModel", text: str, max_tokens: int, background: bool) -> str:
    """The model's sentence if all its words are the text's, and otherwise the sentence of the text that says most."""
    known, written = set(terms(text)), ""
    prompt = Prompt(_SUMMARISE, [Message("user", text)], max_tokens=max_tokens)
    async with aclosing(local.stream(prompt, background=background)) as pieces:
        async for piece in pieces:
            written += piece
            if not known.issuperset(terms(written.rpartition(" ")[0])):
                break
    first = next(iter(sentences.split(written)), "").strip('"')
    if first.endswith(".") and terms(first) and known.issuperset(terms(first)):
        return first
    fullest = max(sentences.split(text), key=lambda sentence: len(set(terms(sentence))), default="")
    longest = _CHARACTERS_A_TOKEN * max_tokens
    return fullest if len(fullest) <= longest else f"{fullest[:longest].rsplit(' ', 1)[0]}…"
