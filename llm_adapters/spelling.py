"""T5's vocabulary lacks most accented letters and some signs. Words go in without them, and come back as they were."""

import string

from anyascii import anyascii

_KNOWN = frozenset(string.printable + "£€°é") - frozenset("<\\^`{}~")
_PUNCTUATION = ".,;:!?\"'()"
_QUOTES = str.maketrans("‘’“”—–", "''\"\"--")


def fold(text: str) -> str:
    return " ".join(map(_folded, text.translate(_QUOTES).split()))


def restore(written: str, source: str) -> str:
    """`written`, with each word spelt as `source` had it."""
    words = (_core(word) for word in source.translate(_QUOTES).split() if not _KNOWN.issuperset(word))
    plain = {"a", *(_core(word).lower() for word in source.split())}  # or "à" would respell every "a"
    spellings = {folded: word for word in words if (folded := _folded(word).lower()) and folded not in plain}

    def respelt(word: str) -> str:
        core = _core(word)
        return word.replace(core, spellings.get(core.lower(), core), 1)

    return " ".join(map(respelt, written.split()))


def _core(word: str) -> str:
    return word.strip(_PUNCTUATION).removesuffix("'s")


def _folded(word: str) -> str:
    return "".join(
        letter for sign in word for letter in (sign if sign in _KNOWN else anyascii(sign)) if letter in _KNOWN
    )
