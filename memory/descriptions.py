"""Which sentences a description means. Erasing is for good, so "my birthday" must not take "my mum's birthday"."""

import re
from collections.abc import Iterable

from memory.words import STOP_WORDS, terms, words

_OWN = re.compile(r"(?i)\b(?:my|our) (?!.*['’]s )(.+)")
_DOING = re.compile(r"(?i)\b(?:i|we) (?!told|said|mentioned)(\w+)")
_MINE = ("my", "our", "your", "the")
_THEIRS = ("s", "his", "her", "their")  # `words` makes two of "mum's"
_HAVING = {"have", "ve", "got"}
_DOER = re.compile(r"\b(?:i|we|you)(?: (?:m|am|re|are|ve|have|been|do|don t|not|still|now|also|\w+ly))*$")
_ANOTHER_THING = re.compile(r"(?i)\b(?:e-?mail|IP|web) address")


def meant(description: str, sentences: Iterable[str]) -> list[str]:
    """Of sentences that hold all the description's words, those that are about the same thing."""
    if not _ANOTHER_THING.search(description) and "address" in words(description):
        sentences = [sentence for sentence in sentences if "address" in words(_ANOTHER_THING.sub("", sentence))]
    if (own := _OWN.search(description)) and (stems := terms(own[1])):
        uses = [(sentence, before) for sentence in sentences for before in _leading_up(sentence, stems[0])]
        mine = [sentence for sentence, before in uses if _is_mine(before)]
        return mine or [sentence for sentence, before in uses if _determiner(before) not in _THEIRS]
    if (doing := _DOING.search(description)) and (stems := terms(doing[1])):
        return [one for one in sentences if any(map(_is_my_verb, _leading_up(one, stems[0])))]
    return list(sentences)


def _leading_up(sentence: str, stem: str) -> list[list[str]]:
    """The three words before each use of the stem."""
    said = words(re.sub(r"(?i)\b(what|where|when|who|how|it|that|here|there)['’]s\b", r"\1 is", sentence))
    return [said[max(at - 3, 0) : at] for at, word in enumerate(said) if terms(word) == [stem]]


def _determiner(before: list[str]) -> str:
    """The small word that a noun phrase opens with: "my", in "my old"."""
    return next((word for word in reversed(before) if word in STOP_WORDS), "")


def _is_my_verb(before: list[str]) -> bool:
    """As in "I still work", but not "I went to work"."""
    return bool(_DOER.search(" ".join(before)))


def _is_mine(before: list[str]) -> bool:
    opening = _determiner(before)
    return not before or opening in _MINE or (opening in ("a", "an") and bool(_HAVING.intersection(before)))
