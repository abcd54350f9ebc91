"""Joins the deep answer to the first response, as one speaker, and keeps back what should not be said."""

import re
from collections.abc import Sequence
from itertools import chain

from memory import values
from memory.words import terms, words
from runtime.deep.invention import invents
from runtime.first.check import CLAIMS_ACTION, NEGATION

_RESTATING = frozenset(terms("name called told said mentioned right got noted updated sorry"))
_OWNS_UP = re.compile(r"\W*(sorry|I\b|actually|correction|oh\b|wait|on second)", re.IGNORECASE)
_ABOUT_THEM = re.compile(
    r"\byour (?:[\w']+ ){1,3}(?:is|are|was|were|has|have|lives?|works?)\b"
    r"|\byou(?:'re|'ve| (?:are|were|have|had|live|work|drive|own|wear|like|love|went|told|said|mentioned))\b",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(r"\?|\b(?:if|could|might|(?-i:may)|would|should|can|try|best|option|bet)\b", re.IGNORECASE)
_AS_THE_USER = re.compile(r"(?:My|Our) (?!apolog|mistake|pleasure|guess|advice|suggest|best|memory|records|notes)")
_AT_A_LOSS = re.compile(
    r"(?:(?:(?:I'm )?[Ss]orry|My apologies|No), (?:but )?)?"
    r"I (?:don't|do not) (?:know|have (?:any |the )?(?:information|access|ability))(.*)"
)


class Join:
    """`said` is the first response to `asked`. One that only named the subject has not `stated` anything.

    In a story or a piece of advice "you" may be anyone, so claims are checked only if the turn is `personal`.
    """

    def __init__(
        self, asked: str, said: str, stated: bool, personal: bool, can_act: bool = False, earlier: Sequence[str] = ()
    ) -> None:
        self._asked, self._said, self._stated, self._personal, self._can_act = asked, said, stated, personal, can_act
        self._heard = " ".join(words(" ".join([*(earlier if stated else ()), said])))

    def news(self, sentence: str, given: str) -> str:
        """What to speak of the deep model's next sentence. `given` is all that the model was told."""
        plain = sentence.replace("’", "'")
        if not self._can_act and CLAIMS_ACTION.search(plain):
            return ""
        if self._stated and (_AS_THE_USER.match(plain) or self._beside_the_point(plain)):
            return ""
        if self._personal and _ABOUT_THEM.search(plain) and not _SUPPOSING.search(plain) and invents(plain, given):
            return ""
        if f" {(spelt := ' '.join(words(sentence)))} " in f" {self._heard} ":
            return ""
        if not self._stated:  # a poem or a recipe may say a line twice
            return sentence
        self._heard += f" {spelt}"
        return self._beyond_first(sentence, plain, given)

    def _beside_the_point(self, plain: str) -> bool:
        """An "I don't know" about nothing that was asked, or about what the first response has dealt with."""
        if not (at_a_loss := _AT_A_LOSS.fullmatch(plain)):
            return False
        still_open = set(terms(self._asked)).difference(terms(self._said))
        return still_open.isdisjoint(terms(at_a_loss[1]))

    def _beyond_first(self, sentence: str, plain: str, given: str) -> str:
        if not (new := set(terms(sentence)) - _RESTATING):
            return sentence
        if repeated := re.match(rf"{re.escape(self._said.rstrip('.!'))}\s*[,;:—]\s*(.)", sentence, re.IGNORECASE):
            return repeated[1].upper() + sentence[repeated.end() :]
        old = set(terms(self._said)) - _RESTATING
        agrees = bool(NEGATION.search(plain)) == bool(NEGATION.search(self._said))
        if agrees and new <= old.union(terms(self._asked) if old & new else ()):
            return ""
        # The same sentence with another value or ending is a correction, whether or not the model says so.
        answer = {*terms(self._said)[-1:], *terms(" ".join(chain(*values.take(self._said[1:])[0].values())))}
        changes = ((answer & old) - new and new - old) or not agrees
        if changes and len(old & new) >= max(2, len(old) - 2) and len(new - old) <= 2 and not _OWNS_UP.match(sentence):
            return f"Sorry, actually: {sentence}" if new.issubset(terms(given)) else ""
        return sentence
