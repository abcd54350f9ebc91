"""Whom a sentence is about. Small models mix up "my dad" and "me"; these rules do not."""

import re
from collections.abc import Iterable

from memory.words import STOP_WORDS

# Each group is one relation. A word in several groups can stand for any of them.
RELATIONS = """mother mum mom mummy mommy parent;father dad daddy parent;wife spouse partner;husband spouse partner
;girlfriend partner;boyfriend partner;fiance fiancee partner;son boy child children kid;daughter girl child children kid
;brother sibling;sister sibling;grandmother grandma granny gran nan grandparent;grandfather grandpa grandad grandparent
;grandson grandchild;granddaughter grandchild;aunt auntie;uncle;cousin;niece;nephew;friend mate;boss manager supervisor
;colleague coworker;neighbour neighbor;roommate flatmate housemate;landlord landlady;doctor gp dr;dentist dental
;dog puppy pet;cat kitten pet;rabbit bunny pet;hamster pet;parrot bird pet;horse pony pet"""
_GROUPS = [frozenset(group.split()) for group in RELATIONS.split(";")]
_RELATION = rf"\b({'|'.join(sorted(frozenset().union(*_GROUPS)))})s?\b"
_NAME = r"(?-i:\b[A-Z][a-z]+\b)"
_SELF = re.compile(r"\b(i|we|me|us)\b", re.IGNORECASE)
_OWNER = re.compile(rf"(?:{_RELATION}|{_NAME})(?=(?:'s?| has| have)\b)", re.IGNORECASE)


def names(text: str) -> set[str]:
    """Capitalised words, bar the first of a sentence."""
    return {name.lower() for name in re.findall(rf"(?<=[\w,] ){_NAME}", text)} - STOP_WORDS


def is_personal(text: str) -> bool:
    return bool(re.search(r"\b(my|our|mine|ours)\b", text, re.IGNORECASE))


def same_people(question: str, fact: str, others: Iterable[str]) -> bool:
    """Whether the fact concerns everyone that the question does. `others` may say who a name or a relation is."""
    known = fact + "".join(f" {pair}" for pair in _introductions(others) if _words(pair) & _words(fact) - STOP_WORDS)
    if not all(any(asked & told for told in _relations(known)) for asked in _relations(question)):
        return False
    if _relations(question) or names(question):
        return True
    # The question is about the user, so a fact about someone else does not answer it.
    opens_with_other = re.match(rf"(?:my|our) (?:\w+ )?{_RELATION}", fact, re.IGNORECASE)
    asks_who = re.match(r"(?i)who", question)
    about_self = _SELF.search(question) or is_personal(question)
    someone_else = (opens_with_other and not _SELF.search(fact)) or _owned_by_other(question, fact)
    return bool(asks_who or not (about_self and someone_else))


def _owned_by_other(question: str, fact: str) -> bool:
    """As "my sister's birthday" is not "my birthday"."""
    things = re.findall(r"(?i)\b(?:my|our) (\w+)", question)
    return any(re.search(rf"(?i){_OWNER.pattern}'s {thing}", fact) for thing in things)


def _relations(text: str) -> list[set[int]]:
    found = re.findall(_RELATION, text.lower())
    return [{index for index, group in enumerate(_GROUPS) if word in group} for word in found]


def _introductions(texts: Iterable[str]) -> list[str]:
    """Such as "sister Ines" and "friend is called Noor"."""
    pattern = rf"{_RELATION}(?:,|'s name is| is)?(?: called| named)? {_NAME}|{_NAME} is (?:my|our) (?:\w+ )?{_RELATION}"
    return [found[0] for text in texts for found in re.finditer(pattern, text, re.IGNORECASE)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - {"called", "named", "name"}
