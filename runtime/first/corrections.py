"""Mends an utterance from "no, I said Birch", "no wait, Thursday" or a spelled-out name."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from memory import values

ALIKE = 0.5
LONGEST_MENDED = 300  # characters
_NO = r"(?:(?:no|nope|sorry|wait|actually|oops|oh|um|hang on)\b\W+)"
_WRONG = r"(?:,? not (?P<wrong>[\w' -]{1,30}))?\W*"
_ORDINAL = re.compile(r"(?:st|[^a]nd|rd|th)$", re.IGNORECASE)
_SPELLED = re.compile(
    r"\W*(?:no\W+)?(?:(?:it's|that's|it is|i said)\W+)?(?:[\w']+\W+)??(?:spel(?:led|t)\W+)?"
    r"(?P<letters>(?:[a-z][\s,.-]+){2,}[a-z])\W*",
    re.IGNORECASE,
)
_MISHEARD = [
    re.compile(rf"\W*{_NO}*i (?:said|meant?)\W+(?P<right>.+?){_WRONG}", re.IGNORECASE),
    re.compile(rf"\W*{_NO}*not (?P<wrong>[\w' -]{{1,30}}),(?: it's| i said)?\W+(?P<right>.+?)\W*", re.IGNORECASE),
]
_SECOND_THOUGHT = re.compile(
    rf"\W*(?P<no>{_NO}*)(?:(?:it's|it is|it was|that's|make that|it should be) (?:actually )?)?(?:on |at |in )?"
    rf"(?:the (?=\d))?(?P<right>(?:[\w':-]+ ){{0,3}}?[\w':-]+){_WRONG}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Correction:
    """If it was not `misheard`, the right words need not sound like the wrong ones, but must be of their kind."""

    right: str
    wrong: str = ""
    misheard: bool = True

    def of(self, previous: str) -> str | None:
        """What the user meant by `previous`. None if this is no correction of it; empty if it is unclear of what."""
        if len(previous) > LONGEST_MENDED:
            return None
        if self.wrong and (at := previous.lower().rfind(self.wrong.lower())) >= 0:
            return previous[:at] + self.right + previous[at + len(self.wrong) :]
        if self.misheard and len(self.right.split()) > 3:
            return self.right + previous[-1] * (previous[-1] in ".?") if self._likeness(previous) > ALIKE else None
        words = list(re.finditer(r"[\w':-]+", previous))
        sizes = range(1, len(self.right.split()) + (2 if self.misheard else 4))
        runs = [
            (word.start(), last.end()) for size in sizes for word, last in zip(words, words[size - 1 :], strict=False)
        ]
        kinds = _kinds(self.right)
        fitting = [run for run in runs if run[0] and kinds & _kinds(previous[slice(*run)])]
        if self.misheard:
            fitness = {run: self._likeness(previous[slice(*run)]) + ALIKE * (run in fitting) for run in runs}
            top = max([ALIKE, *fitness.values()])
            best = [run for run in runs if fitness[run] == top]
        else:  # only the one value of that kind, or it is unclear which is meant
            best = [run for run in fitting if all(run[0] <= start and end <= run[1] for start, end in fitting)]
            if fitting and not best:
                return ""
        return previous[: best[0][0]] + self.right + previous[best[0][1] :] if best else None

    def _likeness(self, heard: str) -> float:
        return SequenceMatcher(None, heard.lower(), self.right.lower()).ratio()


def find(text: str, invited: bool = False) -> Correction | None:
    """The correction that `text` is. If one was `invited`, a bare value will do."""
    text = text.replace("’", "'")
    if spelled := _SPELLED.fullmatch(text):
        return Correction(re.sub(r"\W", "", spelled["letters"]).capitalize())
    if said := next(filter(None, (form.fullmatch(text) for form in _MISHEARD)), None):
        return Correction(said["right"], said["wrong"] or "")
    if not (thought := _SECOND_THOUGHT.fullmatch(text)) or thought["right"].lower() == "clarion":
        return None
    objects = re.search(r"(?i)no|sorry|wait|actually|oops|hang on", thought["no"])
    certain = (thought["wrong"] and (objects or "actually" in text)) or (
        (objects or invited) and _kinds(thought["right"])
    )
    right = thought["right"].lower() if _kinds(thought["right"]) & {"colour", "number", "ordinal"} else thought["right"]
    return Correction(right, thought["wrong"] or "", misheard=False) if certain else None


def _kinds(words: str) -> set[str]:
    """Of the value that these words are, with nothing left over. An hour is often given as a bare number."""
    found, rest = values.take(words)
    number = "ordinal" if _ORDINAL.search(words) else "number"
    return set() if rest.strip(" -") else {number if kind in ("time", "number") else kind for kind in found}
