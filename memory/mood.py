"""The user's mood: a slow average of the emotions in what they said lately."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from memory import drafts, queries
from memory.database import Scope
from memory.records import Memory

LIFT = 0.2  # ranking points at the most; a hit is typically several ahead of the next
_PACE = 0.15  # the share of the mood that one utterance makes up
_HALF_LIFE = 86_400
_LATEST = 40


def current(scope: Scope) -> dict[str, float]:
    """Each emotion's share. What is missing from 1 is calm, to which the mood drifts back as time passes."""
    latest = queries.fetch(scope, queries.own(scope).order_by(*queries.NEWEST_FIRST).limit(_LATEST))
    mood, now = defaultdict[str, float](float), datetime.now(UTC)
    for age, memory in enumerate(m for m in latest if m.role in ("user", "exchange") and m.said_at <= now):
        share = _PACE * (1 - _PACE) ** age * 0.5 ** ((now - memory.said_at).total_seconds() / _HALF_LIFE)
        for emotion in (felt := emotions(memory)):
            mood[emotion] += share / len(felt)
    return {emotion: round(share, 2) for emotion, share in mood.items() if share >= 0.01}


def emotions(memory: Memory) -> set[str]:
    return drafts.labelled(memory.metadata, "emotion") - {"neutral"}


def lift(mood: Mapping[str, float], memory: Memory) -> float:
    return LIFT * sum(mood.get(emotion, 0) for emotion in emotions(memory)) if mood else 0
