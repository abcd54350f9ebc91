"""The second stage of recall: a cross-encoder reads the shortlist, which settles the order and the relevance."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from memory import encoders, sentences, words
from memory.question import Question
from memory.ranking import Candidate
from memory.records import Hit, Memory

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MIN_SCORE = 0.15
_WEIGHT = 1.5  # of a logit, in the first stage's points
_UNRELATED = -11.0  # the logit that the model gives to text on another subject
_ONLY_ASKED = 0.3

Listed = tuple[Memory, Candidate]


def rerank(
    listed: Sequence[Listed],
    question: Question,
    asked: Mapping[int, Memory],
    read: int,
    min_score: float,
    lift: Callable[[Memory], float] = lambda _: 0,
) -> list[Hit]:
    """The model reads the first `read`, each after the question that it answers, which `asked` holds by id."""
    if not listed:
        return []
    passages = [_passage(memory, asked.get(candidate.answers), question) for memory, candidate in listed[:read]]
    found = encoders.load(MODEL).logits([(question.text[:300], passage) for passage in passages])[:, 0].tolist()
    logits: dict[int, float] = {memory.id: logit for (memory, _), logit in zip(listed, found, strict=False)}

    def points(entry: Listed) -> float:
        memory, candidate = entry
        own = logits.get(memory.id, _UNRELATED)
        return candidate.fused + lift(memory) + _WEIGHT * max(own, (own + logits.get(candidate.answers, own)) / 2)

    statements, questions = list[Hit](), list[Hit]()
    for memory, candidate in [*sorted(listed[:read], key=points, reverse=True), *listed[read:]]:
        hit = Hit(memory, _relevance(logits.get(memory.id, _UNRELATED), candidate), candidate.latent)
        only_asks = memory.role == "user" and not question.about_talk and not sentences.told(memory)
        if hit.score >= min_score:
            (questions if only_asks else statements).append(hit)
    # The order knows more than a single memory's score does, so a hit is at least as relevant as those behind it.
    floors = reversed(list(accumulate((hit.score for hit in reversed(statements)), max)))
    hits = [Hit(hit.memory, floor, hit.latent_score) for hit, floor in zip(statements, floors, strict=True)]
    # An earlier question looks just like the query, and answers nothing.
    ceiling = min([hit.score for hit in hits[:5] if hit.score >= MIN_SCORE], default=1.0)
    hits += [Hit(hit.memory, min(ceiling, _ONLY_ASKED * hit.score), hit.latent_score) for hit in questions]
    return sorted(hits, key=lambda hit: -hit.score)


def _passage(memory: Memory, asked: Memory | None, question: Question) -> str:
    lead = (
        [sentence[-150:] for sentence in sentences.split(asked.text[-1000:]) if sentence.endswith("?")] if asked else []
    )
    speaker = [f"{memory.speaker}:"] if memory.speaker else []
    return " ".join([*lead[-1:], *speaker, words.excerpt(memory.text, question.terms)])


def _relevance(logit: float, candidate: Candidate) -> float:
    """From 0 to 1, on evidence that does not depend on what else is stored, so that one threshold suits every store."""
    evidence = 0.25 * (logit + 4) + 7 * (candidate.cosine - 0.35) + candidate.coverage + candidate.in_period
    # The models know only English, but holding every word of the query is relevant in any language.
    return max(1 / (1 + math.exp(-evidence)), 0.3 * candidate.coverage**4)
