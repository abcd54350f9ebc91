"""The values in a clause of which a thing has one at a time: its day, time, number, colour or name."""

import re

from memory.periods import MONTH, WEEKDAY
from memory.words import words

Values = dict[str, frozenset[str]]

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
_WORTH = {word: n for names in (_SMALL, _ORDINALS) for n, word in enumerate(names)} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS)
}
_SCALES = ("hundred", "thousand", "million")
_DIGIT = rf"(?:\d+(?:[.,:]\d+)*(?:st|nd|rd|th|k)?|{'|'.join(_WORTH)}|thirtieth|hundred|thousand)"
_NUMBER = rf"{_DIGIT}(?:[ -]{_DIGIT}\b)*"
_MERIDIEM = r"(?: ?(?:[ap]\.?m\b\.?|o'clock))"
_KINDS = {
    "day": rf"(?:next |this )?(?:(?:the )?{_NUMBER} (?:of )?)?(?:{MONTH})(?: (?:the )?{_NUMBER})?(?:,? \d{{4}})?"
    rf"|(?:next |this )?(?:{WEEKDAY})s?(?: (?:morning|afternoon|evening|night)s?)?|next (?:week|month)",
    "time": rf"(?:half|quarter|{_NUMBER}) past {_NUMBER}|quarter to {_NUMBER}|noon|midnight|{_NUMBER}{_MERIDIEM}"
    rf"|\d\d?:\d\d|(?<=\bat ){_NUMBER}(?= in the| on\b| every|$)",
    "number": rf"(?<!\S)\S+@\S+|{_NUMBER}|[a-z]+\d+",
    "colour": "red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|silver|beige|navy",
    "name": r"(?-i:(?!I\b)[A-ZÀ-Þ][\w&'.-]*(?: (?:of |de |and )?(?!I\b)[A-ZÀ-Þ][\w&'.-]*)*)",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE) for kind, pattern in _KINDS.items()}


def take(predicate: str) -> tuple[Values, str]:
    """The values by kind, and the words that are left."""
    found: Values = {}
    for kind, pattern in _PATTERNS.items():
        if matches := pattern.findall(predicate):
            found[kind] = _parts(" ".join(matches))
            predicate = pattern.sub(" ", predicate)
    return found, predicate


def each(kind: str, text: str) -> list[frozenset[str]]:
    """The values of one kind, kept apart."""
    return [_parts(value) for value in _PATTERNS[kind].findall(text)]


def spelt_numbers(text: str) -> set[str]:
    """The numbers that are written as words, in digits. "Hundred" and "thousand" stay words."""
    spelt = " ".join(word if word in _WORTH or word in _SCALES else "and" for word in words(text))
    return set(_parts(spelt)) - {"and"}


def _parts(value: str) -> frozenset[str]:
    """Spelled-out numbers become digits, so that "forty-one" equals "41"."""
    parts: list[str] = []
    after_tens = False
    value = re.sub(r"(?i)\bhalf past (\w+)", r"\1 30", re.sub(r"(?i)\bquarter past (\w+)", r"\1 15", value))
    for word in words(re.sub(r"(?<=\d)(?:,(?=\d{3})|:00|st|nd|rd|th)", "", value)):
        if after_tens and 0 < _WORTH.get(word, 0) < 10:
            parts[-1] = str(int(parts[-1]) + _WORTH[word])
        elif word not in ("the", "of"):
            parts.append(str(_WORTH.get(word, word.removesuffix("s") if word.endswith("days") else word)))
        after_tens = word in _TENS
    return frozenset(parts)
