"""A model may reword what was said, but every name and number that it writes must be in its source."""

import re

from memory import values
from memory.words import terms

_NUMBER = r"\d+(?:[.,:]\d+)*"
_AMOUNT = re.compile(
    rf"(?P<sign>(?<![\w)])[-−]|\b(?i:minus|negative) )?(?P<bare>(?:[$£€]|\b[A-Z])?(?P<digits>{_NUMBER}))"
)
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
    """With each amount's minus sign as the source has it, unless the source has it both ways."""
    signs: dict[str, set[str]] = {}
    for amount in _AMOUNT.finditer(source):
        signs.setdefault(amount["digits"], set()).add(amount["sign"] or "")

    def as_told(amount: re.Match[str]) -> str:
        told = signs.get(amount["digits"], set())
        if amount["sign"]:
            return amount["bare"] if told == {""} else amount[0]
        return min(told) + amount[0] if told and "" not in told else amount[0]

    return _AMOUNT.sub(as_told, written)


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in re.findall(_NUMBER, text)} | values.spelt_numbers(text)
