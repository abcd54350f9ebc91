"""How long a silence ends the turn, given the words before it."""

import math
import re
from dataclasses import dataclass
from typing import Literal

FINISHED_QUESTION_S = 0.15
SENTENCE_S = 0.44
HESITANT = 2.0  # someone who has paused in mid-turn once is likely to again
UNSURE_S = 1.1
UNFINISHED_S = 1.6
NOISE_S = 0.3
PATIENCE = {"low": 2.0, "medium": 1.0, "auto": 1.0, "high": 0.6}

# No sentence ends on these, whatever mark Whisper puts after them.
NEVER_LAST = re.compile(
    r"\b(a|an|the|my|your|our|their|and|but|or|because|if|than|whose|i|i'm|i've|i'll|i'd|it's|that's|there's"
    r"|u+[hm]+|e+r+m*|hmm+)\W*$",
    re.IGNORECASE,
)
# A question may end on these ("What is she allergic to?"); a statement seldom does.
SELDOM_LAST = re.compile(
    r"\b(to|of|for|with|from|at|in|on|by|about|into|is|are|was|were|am|be|has|have|had|will|would|can|could|should"
    r"|called|named|like|so|then|when|which|who|we|they|he|she|just|very|some|need|want|get)\W*$",
    re.IGNORECASE,
)
TRAILING_OFF = re.compile(r"(\.\.\.|[…,;:—-])\W*$")
# People pause between the groups of a number and the letters of a name.
DICTATING = re.compile(
    r"(\d|\b(zero|one|two|three|four|five|six|seven|eight|nine|hundred|thousand)|\b[a-z]\W+[a-z])\W*$", re.IGNORECASE
)
# Whole turns, though they are no sentences.
FORMULA = re.compile(
    r"(^|[.,!] )(yes|yeah|yep|no|nope|ok(ay)?|sure|stop|wait|please|thanks?( you)?|hello|hi|(good)?bye(.bye)?)[.!]?$",
    re.IGNORECASE,
)
SHORTEST_SENTENCE_WORDS = 4
OPENS_A_SENTENCE = re.compile(r"(i|we|it|that|he|she|they|you)\b\S* \S+ \S|\w+ (that|it|me|again|my)\b", re.IGNORECASE)
GOES_ON = re.compile(r"[a-z]|(?i:(to|of|for|with|from|at|in|on|by|about|called|named|because)\b)")
QUESTION_START = re.compile(
    r"(wh(at|en|ere|o|ich|y)('s)?|how( \w+)?) (\w+ )?(is|are|was|were|do|does|did|am|has|have|can|should)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Detection:
    """How a caller's turns end: by meaning, after a fixed silence, or only when the caller says so."""

    mode: Literal["semantic", "silence", "manual"] = "semantic"
    eagerness: str = "auto"
    silence_s: float = 0.5
    threshold: float = 0.5
    prefix_s: float = 0.3

    def hold(self, text: str, hesitant: bool = False) -> float:
        """The seconds of silence after `text` that end the turn."""
        if self.mode == "manual":
            return math.inf
        if self.mode == "silence":
            return self.silence_s
        hold = _hold_by_meaning(text) * (HESITANT if hesitant else 1)
        return min(hold, UNFINISHED_S) * PATIENCE[self.eagerness]


def _hold_by_meaning(text: str) -> float:
    if not text:
        return NOISE_S
    if NEVER_LAST.search(text) or TRAILING_OFF.search(text):
        return UNFINISHED_S
    if text.endswith(("?", "？")):
        # "What is?" is more often the start of a question than the whole of one.
        opening = len(text.split()) < 3 or QUESTION_START.fullmatch(text[:-1])
        return UNSURE_S if opening else FINISHED_QUESTION_S
    if SELDOM_LAST.search(text):
        return UNSURE_S if QUESTION_START.match(text) else UNFINISHED_S
    if FORMULA.search(text):
        return SENTENCE_S
    if len(text.split()) < SHORTEST_SENTENCE_WORDS and text.isascii() and not OPENS_A_SENTENCE.match(text):
        return UNFINISHED_S
    if DICTATING.search(text) or text[-1].isalnum():
        return UNSURE_S
    return FINISHED_QUESTION_S if QUESTION_START.match(text) else SENTENCE_S


def rejoined(first: str, rest: str) -> str:
    """Two parts of one turn. Whisper, which heard them apart, made a sentence of each."""
    broken_off = NEVER_LAST.search(first) or (SELDOM_LAST.search(first) and not first.endswith("?"))
    if not (first and rest and (broken_off or GOES_ON.match(rest))):
        return f"{first} {rest}".strip()
    if GOES_ON.match(rest):
        rest = rest[0].lower() + rest[1:]
    return f"{first.rstrip('.?…')} {rest.rstrip('.?') + '?' if first.endswith('?') else rest}"
