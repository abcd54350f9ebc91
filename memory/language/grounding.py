"""A model may reword what was said, but every name and number that it writes must be in its source."""

import re

from memory import values
from memory.words import terms

_NUMBER = r"\d+(?:[.,:]\d+)*"
_NEGATIVE = re.compile(rf"((?<![\w)])[-−]|\b(?i:minus|negative) )([$£€]?{_NUMBER})")
_CAPITALISED = re.compile(r"\b[A-ZÀ-Þ]\w*")
_NO_NAME = frozenset(
    terms("yes none nothing nobody nowhere never every twice half around near next behind inside last since")
)


def grounded(written: str, source: str, *, first_word: bool = True) -> bool:
    """The `first_word` has a capital whatever it is, so it is checked only where it may well be a name."""
    capitalised = _CAPITALISED.findall(written if first_word else written.partition(" ")[2])
    names = set(terms(" ".join(word for word in capitalised if not _numbers(word))))
    numbers = _numbers(written) - (set() if "1" in written else {"1"})  # "the red one"
    return names <= _NO_NAME.union(terms(source)) and numbers <= _numbers(source)


def signed(written: str, source: str) -> str:
    """With the minus sign put back on any amount that has lost it."""
    for sign, amount in set(_NEGATIVE.findall(source)):
        always = source.count(amount) == source.count(sign + amount)
        if always and not _NEGATIVE.search(written):
            written = re.sub(rf"(?<![\d.,]){re.escape(amount)}(?!\d)", sign + amount, written)
    return written


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in re.findall(_NUMBER, text)} | values.spelt_numbers(text)
