"""Whether a newer statement replaces an older one. Hiding a true fact is the worse fault, so in doubt both stand."""

import re

from memory import claims, values
from memory.claims import Claim
from memory.words import terms

# People have several of these, so "my sister is called Ana" after "my sister is called Ines" changes nothing.
_SEVERAL = frozenset(
    terms("sister brother son daughter child friend cousin aunt uncle colleague coworker neighbour niece nephew client")
)
# What has one value at a time even when no change is announced.
_ONE_NAME = frozenset(terms("live work married engaged drive bank byat byin byon byto"))
_ONE_NUMBER = re.compile(r"is|has|have|parked|(?:live|work|weigh|earn|pay|cost|take|wear|expire)s?|runs")
_ONE_TIME = re.compile(r"is|(?:start|begin|end|finish|open|close|wake|expire|leave|arrive|land)s?")
# What has one value at a time once a change is announced.
_ONE_CHOICE = re.compile(r"(?:live|drive|bank|report|support|run|prefer)s?|stud(?:y|ies)")
_SCHOOL = re.compile(r"\b(?:School|Academy|College|University)\b")
# One more of these leaves the others true: "I have a cat now" says nothing of the dog.
_ADDITIVE = re.compile(
    r"has|have|got|can|(?:own|like|love|enjoy|hate|play|speak|know|need|visit|eat|read|watch|collect|grow|teach)s?"
)
# Matters on which two clauses in different words are rivals. What a pattern captures must agree.
_MATTERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bwork(?:s|ing)? as an? |(?:\bam|\bis|'m|\bbecame|\bbecome)(?: now)? an? (?:\w+ ){0,2}"
        r"(?:nurse|chef|vet|student|pilot|architect|mechanic|midwife|coach|doctor|surgeon|barista|accountant|consultant"
        r"|assistant|analyst|scientist|journalist|receptionist|therapist|dentist|pharmacist|\w+(?:ician|ologist)"
        r"|(?:teach|lectur|engine|develop|programm|design|manag|lawy|plumb|carpent|wait|research|offic|cashi|bak|farm"
        r"|build|firefight|recruit|bartend)er|(?:direct|profess|edit|solicit|administrat)or|librarian|paramedic)\b",
        r"(?:\bam|\bis|\bare|'m|'re|\bgot)(?: now| actually)? (?:single|married|engaged|divorced|widowed)\b",
        r"(?:\bam|\bis|\bare|'m|'re)(?: now| actually)?(?: an?)? (?:vegan|vegetarian|pescatarian)\b",
        r"\bdrives? an? (?!lot|bit|little|few|long)",
        r"\bwork(?:s|ing)? (?:for|at) (?:an? |the |(?-i:[A-Z]))(?!weekend|moment|office|while|few|desk|kitchen)",
        r"\b(?:take|drink|like|have)s? (?:my|his|her) (coffee|tea) ",
    )
]
_LIST = re.compile(r"\band\b|\bwith\b|,")


def outdated(old: str, new: str) -> list[str]:
    """The clauses of `old` that `new` overturns."""
    news = [claim for claim in claims.read(new) if claim.subject and not claim.added]
    return [was.clause for was in claims.read(old) if any(_overturns(was, now) for now in news)]


def replaces(old: str, new: str) -> bool:
    """Whether nothing of `old` is left standing."""
    return 0 < len(outdated(old, new)) == len(claims.read(old))


def _overturns(old: Claim, new: Claim) -> bool:
    if old.subject != new.subject or not (new.announced or new.subject not in _SEVERAL):
        return False
    if old.frame == new.frame and (old.values or old.frame):
        differing = [
            kind
            for kind in old.values.keys() & new.values.keys()
            if values.differ(kind, old.values[kind], new.values[kind], new.announced)
        ]
        if old.negated != new.negated and old.values.keys() == new.values.keys():
            return not differing
        if differing:
            # A new time leaves the old day standing, but a new day is a new appointment.
            covers = "day" in differing or old.values.keys() <= new.values.keys()
            return covers and not (old.negated or new.negated) and all(_single(kind, old, new) for kind in differing)
    return new.announced and _rivals(old, new)


def _single(kind: str, old: Claim, new: Claim) -> bool:
    """Whether a thing has only one value of this kind."""
    if kind == "number" and _ONE_NUMBER.fullmatch(new.verb):
        return bool(new.frame) or new.verb == "is"
    if kind == "name":
        if new.verb == "is" and not new.frame:
            return True
        if (new.verb != "is" and new.frame <= _ONE_NAME) or new.frame - {"byto"} in ({"marri"}, {"date"}):
            return bool(new.frame)
        thing = new.verb == "is" and not claims.PEOPLE.search(new.subject)
        purpose = new.verb.startswith("use") and len(new.frame) > 1
        school = _SCHOOL.search(old.clause) and _SCHOOL.search(new.clause)
        return new.announced and bool(thing or purpose or school or _ONE_CHOICE.fullmatch(new.verb))
    if new.announced:
        return not _ADDITIVE.fullmatch(new.verb)
    if kind in ("day", "time"):
        recurring = re.search(r"\bevery\b|days\b", f"{old.clause} {new.clause}", re.IGNORECASE)
        once = new.verb != "is" or new.frame <= {"due"}
        return bool(_ONE_TIME.fullmatch(new.verb)) and once and not recurring
    return new.verb == "is" and not new.frame


def _rivals(old: Claim, new: Claim) -> bool:
    """Whether an announced change is about the same matter as the older claim, though in other words."""
    if old.negated:
        return not new.negated and bool(old.terms) and old.terms == new.terms
    if new.negated:
        covered = bool(new.terms) and new.terms <= old.terms and (old.verb == new.verb or new.verb != "have")
        return covered and not _LIST.search(old.clause)
    if old.terms <= new.terms or new.terms <= old.terms:
        return False
    found = ((matter.search(old.clause), matter.search(new.clause)) for matter in _MATTERS)
    return any(was and now and was.groups() == now.groups() for was, now in found)
