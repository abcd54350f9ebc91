"""Whom a sentence is about. Small models mix up "my dad" and "me"; these rules do not."""

import re
from collections.abc import Iterable

from memory import cues
from memory.cues import RELATION
from memory.periods import MONTH, WEEKDAY
from memory.words import STOP_WORDS, terms

_NAME = r"(?-i:\b[A-Z][a-z]+\b)"
_NOT_NAMES = STOP_WORDS | {*f"{MONTH}|{WEEKDAY}".split("|")}
_SELF = re.compile(r"\b(i|we|me|us)\b", re.IGNORECASE)


def names(text: str) -> set[str]:
    """Capitalised words, bar the first of a sentence."""
    return {name.lower() for name in re.findall(rf"(?<=[\w,] ){_NAME}", text)} - _NOT_NAMES


def is_personal(text: str) -> bool:
    return bool(re.search(r"\b(my|our|mine|ours)\b", text, re.IGNORECASE))


def mentions_anyone(text: str) -> bool:
    return bool(_relations(text))


def named(statement: str, previous: str) -> str:
    """With an opening "he" or "her" replaced by the one person of the previous line, so that it stands alone."""
    persons = re.findall(rf"(?i)\b((?:my|our) (?:best )?{RELATION})", previous)
    pronoun = re.match(r"(?i)(?:(he|she)('s)?|his|her) ", statement)
    if not pronoun or len(persons) != 1 or (names(previous) and not cues.introductions(previous)):
        return statement
    ending = "'s" if pronoun[2] or not pronoun[1] else ""
    return f"{persons[0][0].capitalize()}{ending} {statement[pronoun.end() :]}"


def aligned(question: str, fact: str, others: Iterable[str] = ()) -> str | None:
    """The question with its people called what the fact calls them, or None if the fact is about someone else.

    `others` may say who a name is: "my daughter Amara" lets "Amara is nine" answer for "my daughter".
    """
    if not _relations(question):
        return None if not names(question) and _about_someone_else(question, fact) else question
    told = _relations(fact)
    known_as = [pair for text in others for pair in cues.introductions(text) if re.search(rf"\b{pair[1]}\b", fact)]
    for word, groups in _relations(question).items():
        if same := next((other for other, theirs in told.items() if groups & theirs), None):
            if groups == told[same] and not re.search(rf"(?i)\b{word}s?\b", fact):
                question = re.sub(rf"(?i)\b{word}", same, question)
        elif name := next((name for relation, name in known_as if groups & cues.groups(relation)), None):
            question = re.sub(rf"(?i)\b(?:(?:my|our|the) (?:\w+ )?)?{word}\b", name, question)
        else:
            return None
    return question


def _about_someone_else(question: str, fact: str) -> bool:
    if re.match(r"(?i)who\b(?! (do|did|am|are) (i|we)\b)", question) or not (
        _SELF.search(question) or is_personal(question)
    ):
        return False
    if _SELF.search(fact):
        return _owned_by_other(question, fact)
    # "My in-laws live in Cork" has the verb of "Where do I live?", and another subject.
    verbs = terms(" ".join(re.findall(r"(?i)\b(?:do|did) (?:i|we) (\w+)", question)))
    others_do = verbs and verbs[0] in terms(fact)[1:] and not re.search(r"(?i)\b(is|are|was|were)\b", fact)
    opens_with_other = re.match(rf"(?i)(?:my|our) (?:\w+ )?{RELATION}", fact)
    return bool(others_do or opens_with_other) or _owned_by_other(question, fact)


def _owned_by_other(question: str, fact: str) -> bool:
    """As "my sister's birthday" is not "my birthday"."""
    things = re.findall(r"(?i)\b(?:my|our) (\w+)\b(?!'s)", question)
    return any(re.search(rf"(?i)(?:\w's|\bhis|\bher|\btheir) {thing}", fact) for thing in things)


def _relations(text: str) -> dict[str, set[int]]:
    return {word: cues.groups(word) for word in re.findall(RELATION, text.lower())}
