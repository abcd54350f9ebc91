"""Whether a newer statement replaces an older one. Hiding a true fact is the worse fault, so in doubt both stand."""

import re
from itertools import chain

from memory import claims, cues, places, values
from memory.claims import Claim
from memory.periods import PASSING
from memory.words import terms


def _stems(words: str) -> frozenset[str]:
    return frozenset(" ".join(terms(word)) or word for word in words.split())


# People have several of these, so "my sister is called Ana" after "my sister is called Ines" changes nothing.
_SEVERAL = _stems(
    "sister brother son daughter child friend cousin aunt uncle colleague coworker neighbour niece nephew client"
)
# What has one value at a time even when no change is announced.
_ONE_NAME = _stems("live work married engaged dating drive bank byat byfor byin byon byto")
_ONE_NUMBER = _stems("is have parked live work weigh earn pay cost take wear expire run")
_ONE_TIME = _stems("is start begin end finish open close wake expire leave arrive land")
# What has one value at a time once a change is announced.
_ONE_CHOICE = _stems("live drive bank report support run prefer study")
_SCHOOL = re.compile(r"\b(?:School|Academy|College|University|Primary)\b")
# One more of these leaves the others true: "I have a cat now" says nothing of the dog.
_ADDITIVE = _stems("have can like play speak know need visit eat read watch collect grow teach learn")
# Matters on which two claims in different words are rivals. What a pattern captures must agree.
_MATTERS = [
    re.compile(pattern)
    for pattern in (
        r"live in [A-Z]",
        r"live (?:with my |alone$|on (?:my|his|her) own$)",
        r"work as an? ",
        r"work (?:as .+ )?(?:for|at) (?:an? |the |[A-Z])"
        r"(?!weekend|moment|office|while|few|desk|kitchen|promotion|living)",
        r"is (?:single|married|engaged|widowed)(?:$| to )",
        r"is (?:an? )?(?:vegan|vegetarian|pescatarian)$",
        r"drive an? (?!lot|bit|little|few|long)",
        r"(?:take|drink|like|have) (?:my|his|her) (coffee|tea) ",
    )
]
# Which older verbs an ending ends: to give up coffee is to stop drinking it, but not to stop liking it.
_ENDS = {
    "do": _stems("do drink eat smoke play go take use study learn work"),
    "have": _stems("have drive ride use go"),
    "take": _stems("take is"),
    "use": _stems("use is bank"),
    "date": _stems("date is have"),
}
_OBJECT = re.compile(
    r"(?:(?:on|to|at|for|with|as|a lot of|lots of) )?(.*?)"
    r"(?: ?\b(?:called|named|at|in|on|for|to|with|from|every|about|most|twice|once|daily|a day|a lot)\b.*|,.*|)"
)
_SAYS_MORE = re.compile(r"(?<=.{4})\b(?:and(?!(?<=\d and) \d)|or|with|but|who|which|where)\b")
_RECURRING = re.compile(r"(?i)\bevery\b|days\b")


def outdated(old: str, new: str) -> list[str]:
    """The clauses of `old` that `new` overturns."""
    news = [claim for claim in claims.read(new) if claim.subject and not claim.added]
    return [was.clause for was in claims.read(old) if was.subject and any(_overturns(was, now) for now in news)]


def replaces(old: str, new: str) -> bool:
    """Whether nothing of `old` is left standing."""
    return 0 < len(outdated(old, new)) == len(claims.read(old))


def _overturns(old: Claim, new: Claim) -> bool:
    if old.verb == "live" and any(places.moves_elsewhere(claim.clause) for claim in (old, new)):
        return False
    if not new.announced:
        return new.subject not in _SEVERAL and not old.added and _contradicts(old, new)
    if not new.former <= set(terms(f"{old.verb} {old.clause}")):
        return False
    if _contradicts(old, new):
        return True
    if _SAYS_MORE.search(old.rest) or PASSING.search(new.rest) or old.negated:
        return False
    return _died(old, new) if new.verb == "die" else _ended(old, new) if new.negated else _rivals(old, new)


def _contradicts(old: Claim, new: Claim) -> bool:
    """The same claim, but denied or with another value."""
    # "The rent has gone up to 950" need not say "a month" again.
    briefer = (
        new.announced and old.verb == new.verb == "is" and not new.frame and old.frame <= {"month", "week", "year"}
    )
    if old.subject != new.subject or not (old.frame == new.frame or briefer) or not (old.values or old.frame):
        return False
    differing = [
        kind
        for kind in old.values.keys() & new.values.keys()
        if values.differ(kind, old.values[kind], new.values[kind], new.announced)
    ]
    if old.negated or new.negated:
        return old.negated != new.negated and old.values.keys() == new.values.keys() and not differing
    # A new time leaves the old day standing, but a new day is a new appointment.
    covers = "day" in differing or old.values.keys() <= new.values.keys()
    return bool(differing) and covers and all(_single(kind, old, new) for kind in differing)


def _single(kind: str, old: Claim, new: Claim) -> bool:
    """Whether a thing has only one value of this kind."""
    if kind == "number" and new.verb in _ONE_NUMBER:
        return bool(new.frame) or new.verb == "is"
    if kind == "name":
        if new.frame <= _ONE_NAME and (new.verb != "is" or not new.frame or new.frame & {"marri", "engag"}):
            return bool(new.frame) or new.verb == "is"
        thing = new.verb == "is" and not claims.PEOPLE.search(new.subject)
        purpose = new.verb == "use" and len(new.frame) > 1
        school = _SCHOOL.search(old.clause) and _SCHOOL.search(new.clause)
        return new.announced and bool(thing or purpose or school or new.verb in _ONE_CHOICE)
    if new.announced:
        return new.verb not in _ADDITIVE
    if kind in ("day", "time"):
        once = new.verb != "is" or new.frame <= {"due"}
        return new.verb in _ONE_TIME and once and not _RECURRING.search(f"{old.clause} {new.clause}")
    return new.verb == "is" and not new.frame


def _rivals(old: Claim, new: Claim) -> bool:
    """About the same matter, though in other words."""
    was, now = (set(terms(claim.rest)) for claim in (old, new))
    if old.subject != new.subject or (was and was <= now) or (now and now <= was):
        return False
    names = [claim.values.get("name", frozenset()) for claim in (old, new)]
    found = ((matter.match(f"{old.verb} {old.rest}"), matter.match(f"{new.verb} {new.rest}")) for matter in _MATTERS)
    return not names[0] & names[1] and any(one and other and one.groups() == other.groups() for one, other in found)


def _ended(old: Claim, new: Claim) -> bool:
    """Given up, sold, cancelled or no longer done."""
    ended = terms(new.rest)
    if old.subject != new.subject:
        if new.verb in ("have", "attend") and old.subject == claims.subject(new.rest):  # an event that is off
            return bool(old.values.keys() & {"day", "time"}) and not _RECURRING.search(old.clause)
        # What "my car is a Fiesta" or "my girlfriend is called Mia" introduced.
        introduced = new.verb == "have" or (new.verb == "date" and old.subject.endswith(("friend", "partner")))
        return introduced and not old.frame and _names(old, ended)
    if ended == [old.verb] or (not ended and new.verb == old.verb):  # "quit smoking", "retired"
        return bool(re.match("as |at |for ", old.rest)) if old.verb == "work" else not _head(old)
    if old.verb not in _ENDS.get(new.verb, {new.verb}):
        return False
    if old.verb == "is" != new.verb and not re.match(r"on |with |engaged ", old.rest):
        return False  # "I'm on statins" and "I'm with Vodafone" can end so; "I'm allergic to milk" cannot
    # "The Skoda" that was sold is the Skoda Fabia, but not the Skoda roof rack.
    by_make = new.verb == "have" and set(_head(old)) <= set(terms(" ".join(chain(*old.values.values()))))
    same = _head(old) == _head(new) or _names(old, ended) or by_make
    return bool(ended) and set(ended) <= set(terms(old.rest)) and same


def _died(old: Claim, new: Claim) -> bool:
    """A name that only the older statement holds would be lost with it, and one of two goldfish leaves the other."""
    dead = new.subject.split()
    if old.subject == new.subject and re.search(cues.RELATION, old.clause):
        return old.verb in ("live", "work")
    pet = re.search(rf"\b(?:an?|my|our) (?:\w+ )?{cues.PET}\b", old.clause, re.IGNORECASE)
    if "name" in old.values:
        return bool(pet) and (old.verb == "have" or not old.frame) and _names(old, dead)
    return bool(pet) and (old.subject, old.verb) == ("i", "have") and _head(old) == dead


def _names(claim: Claim, stems: list[str]) -> bool:
    return bool(stems) and "name" in claim.values and set(stems) == set(terms(" ".join(claim.values["name"])))


def _head(claim: Claim) -> list[str]:
    """The noun that the verb acts on: "loan", in "a car loan from the bank"."""
    match = _OBJECT.fullmatch(claim.rest)
    return terms(match[1] if match else "")[-1:]
