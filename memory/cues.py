"""The people and places that a text speaks of, by name or by relation ("Mum", "my mother")."""

import re

from memory.periods import MONTH, WEEKDAY
from memory.words import STOP_WORDS, terms

# Each group is one relation. A word in several groups can stand for any of them.
_RELATIONS = """mother mum mom mummy mommy parent;father dad daddy parent;wife spouse partner;husband spouse partner
;girlfriend partner;boyfriend partner;fiance fiancee partner;son boy child children kid;daughter girl child children kid
;brother sibling;sister sibling;grandmother grandma granny gran nan grandparent;grandfather grandpa grandad grandparent
;grandson grandchild;granddaughter grandchild;godson;goddaughter;aunt auntie;uncle;cousin;niece;nephew;friend mate
;boss manager supervisor;colleague coworker;neighbour neighbor;roommate flatmate housemate;landlord landlady
;doctor gp dr;dentist dental;dog puppy pet;cat kitten pet;rabbit bunny pet
;hamster pet;parrot bird pet;horse pony pet;tortoise pet;goldfish pet;budgie bird pet"""
_GROUPS = [group.split() for group in _RELATIONS.split(";")]
RELATION = rf"\b({'|'.join(sorted({word for group in _GROUPS for word in group}))})s?\b"
PET = f"(?:{'|'.join(word for group in _GROUPS if 'pet' in group for word in group)})"
PERSON = rf"(?!{PET}|dent|doctor){RELATION}"  # "the dentist" is as often an appointment

_LONGEST = 2000
_STOP = "|".join(sorted(STOP_WORDS))
_TITLE = r"(?:(?:Mr|Mrs|Ms|Miss|Dr)\.? )?"
_NAME = rf"(?-i:{_TITLE}(?!(?i:{MONTH}|{WEEKDAY}|{_STOP})\b)[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-Z][a-z]+)*)\b"
_INSIDE = re.compile(rf"(?<=[\w,] ){_NAME}")
# A capital that opens a sentence is a name only if a verb follows.
_OPENING = re.compile(rf"(?:^|(?<=[.!?] ))({_NAME})(?=['’]s | (?:and|only|can|\w+s|\w+ed|\w+n['’]t)\b)", re.MULTILINE)
_OWN = re.compile(rf"(?i:\b(?:my|our) (?:\w+ )?{RELATION})|\b(Mum|Mom|Dad|Gran|Granny|Grand[mp]a|Grandad)\b")
_THING = re.compile(rf"\b(?i:my|our) (?:new |old |own |first |latest )?([a-z]{{3,}})(?=[.,!?]|$| (?:{_STOP}|\w+s)\b)")
_NOUNS = rf"(?:(?!(?:{_STOP}|called|named)\b)\w+ ){{0,2}}"
_ROLE = rf"(?P<role>(?!(?:{_STOP})\b)\w+)\b"
_INTRODUCTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:my|our|have an?) {_NOUNS}{_ROLE}(?:['’]s name is| is|(?: is)? (?:called|named))"
        rf" (?P<name>{_NAME})(?!['’]s)",
        rf"\b(?:my|our) {_NOUNS}(?P<role>{RELATION}),? (?P<name>{_NAME})",
        rf"\b(?P<name>{_NAME}) is (?:my|our) {_NOUNS}{_ROLE}(?!['’]s)",
        rf"^(?P<name>{_NAME}), (?:my|our) {_NOUNS}{_ROLE},",
    )
]


def groups(relation: str) -> set[int]:
    """The relations that a word can stand for."""
    return {index for index, group in enumerate(_GROUPS) if relation.lower() in group}


def aliases(word: str) -> list[str]:
    """The words for exactly this relation, its usual name first. Any other word has only itself."""
    meant = groups(word)
    return [other for other in _GROUPS[min(meant)] if groups(other) == meant] if meant else [word.lower()]


def names(text: str, opening: bool = True) -> list[str]:
    """In order, with repeats. Those that open a sentence are the less certain."""
    found = _INSIDE.findall(text[:_LONGEST]) + (_OPENING.findall(text[:_LONGEST]) if opening else [])
    return [name for name in found if not groups(name)]


def relations(text: str) -> list[str]:
    """The speaker's own, each by its usual name."""
    return list(dict.fromkeys(aliases(owned or called)[0] for owned, called in _OWN.findall(text[:_LONGEST])))


def things(text: str) -> list[str]:
    """What the speaker calls theirs: "studio", from "my new studio is open"."""
    return [aliases(thing)[0] for thing in _THING.findall(text[:_LONGEST]) if thing not in STOP_WORDS]


def introductions(text: str) -> list[tuple[str, str]]:
    """(role, name) from "my sister Ines", "my piano teacher is called Noor" or "Noor is my friend"."""
    return [(found["role"], found["name"]) for form in _INTRODUCTIONS for found in form.finditer(text[:_LONGEST])]


def by_name(question: str, fact: str) -> tuple[str, str] | None:
    """The name that a fact gives to the question's "my best friend", and the question as put with that name."""
    for role, name in introductions(fact):
        asked = re.search(rf"(?i)\b(?:my|our) ({_NOUNS})(?:{'|'.join(aliases(role))})\b", question)
        if asked and name not in question and set(terms(asked[1])) <= set(terms(fact)):
            return name, question[: asked.start()] + name + question[asked.end() :]
    return None
