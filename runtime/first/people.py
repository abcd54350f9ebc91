"""Whom a sentence is about. Small models mix up "my dad" and "me"; these rules do not."""

import re
from collections.abc import Sequence

from memory import cues
from memory.cues import RELATION
from memory.words import terms, words

_SELF = re.compile(r"\b(i|we|me|us)\b", re.IGNORECASE)


def names(text: str) -> set[str]:
    return {word for name in cues.names(text, opening=False) for word in words(name)}


def is_personal(text: str) -> bool:
    return bool(re.search(r"\b(my|our|mine|ours)\b", text, re.IGNORECASE))


def mentions_anyone(text: str) -> bool:
    return bool(_relations(text))


def aligned(question: str, fact: str, others: Sequence[str] = ()) -> str | None:
    """The question with its people called what the fact calls them, or None if the fact is about someone else.

    `others` may say who a name is: "my daughter Amara" lets "Amara is nine" answer for "my daughter", and the reverse.
    """
    introduced = [pair for text in others for pair in cues.introductions(text)]
    for role, person in introduced:
        only = {other for its, other in introduced if its == role} == {person} and not names(fact) & {*words(person)}
        if only and not cues.introductions(fact) and re.match(rf"(?i)(my|our) {re.escape(role)}\b(?!'s)", fact):
            question = re.sub(rf"\b{re.escape(person)}\b", f"my {role}", question)
    if not _relations(question):
        return None if not names(question) and _about_someone_else(question, fact) else question
    told = _relations(fact)
    known_as = [pair for pair in introduced if re.search(rf"\b{pair[1]}\b", fact)]
    for word, groups in _relations(question).items():
        if same := next((other for other, theirs in told.items() if groups & theirs), None):
            # "Do I have a pet?" is settled by a cat.
            if (groups == told[same] or (groups > told[same] and question.startswith("Do "))) and not re.search(
                rf"(?i)\b{word}s?\b", fact
            ):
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
