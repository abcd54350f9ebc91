"""A spoken statement cut into clauses, each put plainly: no fillers, contractions or opening pronoun."""

import re
from dataclasses import dataclass

from memory import followups, sentences
from memory.periods import WEEKDAY
from memory.values import CARDINAL
from memory.words import any_of

_NOW = r"from now on|nowadays|these days|(?<!\bright )(?<!\bfor )now|actually|any ?more|any longer|instead(?! of)"
_ASIDE = (
    rf"{_NOW}|currently|just|recently|again|finally|still|really|kind of|sort of|basically|probably|unfortunately|sadly"
    r"|to be honest|honestly|by the way|thank god|you know|did i (?:say|tell you)|after all|yeah|remember$|though$"
)
_FILLER = re.compile(rf"(?i),? ?\b(?:{_ASIDE})\b|(?<=\bmy) new\b|(?<=\bour) new\b|(?<=\bthe) new\b")
# What goes on from a comma without beginning anything new: an aside, a detail, the rest of a list or of a place's name.
_GOES_ON = (
    rf"(?:{_ASIDE}|too|as well)\W*$|(?:u+[mh]+|erm?|like|you know),|(?:not|just|only|but only|near|in|on|at|for|from"
    r"|instead of|rather than|except|until) |\d|[\w ]{1,20}, (?:and|or) \w+\W*$|\w+(?:, \w+)* (?:and|or) (?!I\b)\w+\W*$"
    r"|(?-i:[A-Z]\w+(?: [A-Z]\w+)*)\W*$"
)
_BEGINS = (
    r"(?:now )?(?:I|we|my|our|he|she|it|they|his|her|the \w+(?: \w+)? (?:is|are|has)|have|got|bought|(?<=and )\w+ed)\b"
)
_BOUNDARY = re.compile(
    rf"(?i)(?<!\bu[mh])(?<!\blike), (?!{_GOES_ON})(?:and |but |so )?|[;:] | [-–—] | (?=because )"
    rf"| (?:and|but|so) (?={_BEGINS})"
)
_TWO_PEOPLE = re.compile(r"(?i)\b(?:my \w+|(?-i:[A-Z])\w+) and I\b")
_CONTRACTIONS = [
    (re.compile(short), full)
    for short, full in {
        r"can't|cannot": "can not",
        r"won't": "will not",
        r"n't\b": " not",
        r"'m\b": " am",
        r"'re\b": " are",
        r"'ve\b": " have",
        r"'ll\b": " will",
        r"'d\b": " would",
        r"'s(?= (?:been|got|gone|moved|changed|left|quit|retired|stopped|given|sold)\b)": " has",
        rf"(?i)'s(?= (?:called|due|now|on|off|at|in|under|an?|my|not|no|actually|probably|still|(?:{WEEKDAY})\W*$"
        rf"|{CARDINAL}\W*$|\S+ (?:now|from now)|\w+ing (?:on|in|at))\b)": " is",
    }.items()
]
_CHANGED = any_of(
    rf"{_NOW}|instead of|no longer|^no,|i meant?|sorry|correction|turns out|wrong|(?-i:new)|renamed|replaced|turned"
    r"|moved|relocated|changed|switched|rescheduled|postponed|pushed|push \w+ \w+ back|brought forward|put back|became"
    r"|become|(?:gone|went) (?:up|down)|promoted|got (?:married|engaged|(?:a|the) job)|started (?:working|at|with)"
)
_ONLY_ANNOUNCES = re.compile(
    r"(?i)(?:i|we) (?:have |had )?(?:changed|switched|moved|relocated|got a new|was wrong|got that wrong"
    r"|made a mistake)(?: (?:jobs?|house|home|out|my mind))*|no|\W*"
)
_SUPPOSED = re.compile(r"(?i)\b(?:if|unless|suppose)\b|[\"“]")


@dataclass(frozen=True)
class Clause:
    text: str  # as it was said
    plain: str  # empty if it is only supposed or quoted
    announced: bool  # said as a change: "now", "no longer", "actually"
    before: str  # the plain clause before it


def announces(text: str) -> bool:
    return bool(_CHANGED.search(text))


def split(sentence: str) -> list[str]:
    start = 0
    for opening in (sentences.LEAD_IN, _TWO_PEOPLE):  # "Actually," and "Tom and I" end no clause
        start += found.end() if (found := opening.match(sentence[start:])) else 0
    first, *rest = _BOUNDARY.split(sentence[start:])
    return [sentence[:start] + first, *rest]


def read(statement: str) -> list[Clause]:
    """Those that say something. A bare "I've moved" or "sorry" only marks the rest as a change."""
    clauses, announced, before, said_before = [], False, "", ""
    for sentence in sentences.split(statement):
        for text in split(sentence):
            whole = followups.restated(text, said_before) if said_before else text
            changed = announces(text) or (whole != text and announces(said_before))
            plain = _plain(whole)
            if _ONLY_ANNOUNCES.fullmatch(plain):
                announced = announced or changed
            else:
                clauses.append(Clause(text, "" if _SUPPOSED.search(sentence) else plain, announced or changed, before))
            before, said_before = (plain, whole) if plain else (before, said_before)
    return clauses


def _plain(text: str) -> str:
    text = sentences.plain(text).rstrip(".!")
    for short, full in _CONTRACTIONS:
        text = short.sub(full, text)
    return _FILLER.sub("", text).strip(" ,")
