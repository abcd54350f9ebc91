"""What a statement claims about the present, clause by clause, in a form that two statements can be compared by."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from memory import sentences, values
from memory.periods import MONTH, WEEKDAY
from memory.values import Values
from memory.words import terms

LONGEST = 400  # beyond this a text is a story or a document, and replaces nothing


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_CONTRACTIONS = {r"can't|cannot": "can not", "won't": "will not", r"n't\b": " not", r"'m\b": " am", r"'re\b": " are"}
_CONTRACTIONS |= {r"'ve\b": " have", r"'ll\b": " will", r"'d\b": " would", r"'s(?= (?:called|now|on|at|in)\b)": " is"}
_CLAUSE = re.compile(
    r"(?:[,;:] (?:and |but |so )?|(?<=\w)(?<!\bmy) (?:and|but|so) | [-–—] )"
    r"(?=(?:now )?(?:I|we|my|our|he|she|it|they|his|her|the \w+(?: \w+)? (?:is|are|has))\b)",
    re.IGNORECASE,
)
_TWO_PEOPLE = re.compile(r"^(?:my \w+|(?-i:[A-Z])\w+) and I\b", re.IGNORECASE)
_NOW = _any("from now on|nowadays|these days|now|currently|actually|any ?more|any longer|instead(?! of)|just|recently")
_CHANGED = _any(
    "from now on|nowadays|these days|(?<!\\bright )(?<!\\bfor )now|actually|any ?more|no longer|instead"
    "|i meant?|moved|relocated|changed|switched|rescheduled|postponed|pushed|renamed|new|stopped|quit|gave up|given up"
    "|sorry|correction|sold|left|cancell?ed|turned|promoted|became|become|broke up|divorced|replaced"
)
_ANNOUNCES = re.compile(
    r"(?:i|we) (?:have |had )?(?:just )?(?:changed|switched|moved|relocated|got a new|was wrong|made a mistake)"
    r"(?: (?:jobs?|house|home|again|my mind))*|\W*",
    re.IGNORECASE,
)
_ALSO = _any("also|too|as well|another|other|second (?!floor)\\w+|sometimes|part[- ]time|on the side|at weekends")
_UNREAL = _any(
    r"if|might|(?-i:may)|maybe|perhaps|would|could|should|will|wish|hopes?|wants?|plans?|planning|thinking|going to"
    r"|used to|was|were|did|says?|said|thinks|dreamt?|ago|when|almost|nearly|in (?:19|20)\d\d"
    # Opinions, the past, and words that point at something outside the clause.
    r"|think|thought|know|knew|guess|mean|suppose|believe|feel|see|remember|had|it|that|those|these|them|him|you"
    r"|this(?! (?:week|month|year|spring|summer|autumn|winter|\w+day))|like,"
)
_NEGATED = re.compile(
    r"^(?:(am |is |are |can )|do |does |have |has )?(?:not|no longer|never|stopped|quit|gave up|given up) "
    r"|^(have |has )no "
)
_SUBJECT = re.compile(
    r"(i|we|(?:my|our|the|(?-i:[A-Z])\w+'s) [\w'-]+(?: [\w'-]+){0,4}?"
    r"(?= (?:is|are|has|have|does|do|live|work(?= at))\b)"
    r"|(?:my|our|the|(?-i:[A-Z])\w+'s) [\w'-]+(?: [\w'-]+){0,3}?(?= (?:no longer|got|quit|left|\w+(?:s|ed))\b)"
    r"|(?:my|our|the) \w+s(?= (?:go|come|start|open|leave|cost)\b)"
    r"|(?!(?:he|she|it|they|that|this|these|those|there|you|here|what|his|her|their|your|an?"
    r"|every\w*|some\w*|no(?:thing|body)?)\b)"
    r"(?:\w+(?: \w+){1,2}?(?= (?:is|has)\b)(?<! now)"
    r"|(?-i:[A-Z])\w+(?= (?:no longer|got|quit|left|\w+(?:s|ed))\b))) (.+)",
    re.IGNORECASE,
)
# Ways to word a change, each rewritten as the state that it leads to.
_MOVED = r"(?:has |have |is )?(?:been |got )?(?:moved|changed|switched|rescheduled|postponed|pushed(?: back)?)"
_PERSONAL = {
    r"^(?:have |has )?(?:moved|relocated)(?: house| back)?(?: from [\w ]+)? to (?=(?-i:[A-Z]))": "live in ",
    r"^(?:am|is|are) (?:living|based) ": "live ",
    r"^(?:am|is|are) working ": "work ",
    r"^(?:have |has )?(?:started(?: working| a new job)?|(?:got|took|have|has) a(?: new)? job)"
    r" (?:at|with|for) ": "work at ",
    r"^(?:have |has )?turned (?=\w+(?:-\w+)?$)": "is ",
}
_ENDINGS = {
    r"^(?:hates?|dislikes?|can not stand) ": "not like ",
    r"^((?:do not |does not |no longer )?)(?:loves?|enjoys?) ": r"\1like ",
    r"^(?:have |has )?switched from (\w+) to .*": r"not use \1",
    r"^(?:have |has )?(?:left|quit)(?: (?:my|his|her) job at)? (?=[A-Z][\w ]*$)": "not work at ",
    r"^(?:have |has )?(?:sold|cancell?ed|got rid of|gave away) (?:my|our|the|his|her) ": "not have ",
}
_THINGS = {
    rf"^{_MOVED}(?: from [\w: ]+)? to (?={values.HOUR}$)": "is at ",
    rf"^{_MOVED}(?: from [\w: ]+)? to ": "is ",
}
_CHANGED_IT = re.compile(rf"^(?:i|we|they) {_MOVED} ((?:my|our|the) [\w' -]+?)(?: from [\w: ]+)? to ", re.IGNORECASE)
_KEPT = re.compile(r"^(?:i|we) (?:keep|put|have put) ((?:my|our|the) [\w' -]+?) (?=(?:in|under|behind|on) )", re.I)
_COPULA = re.compile(r"(?:is|are|am) (.+)", re.IGNORECASE)
_NAMED = re.compile(r"(?:is|are|am) (?:called|named) (.+)", re.IGNORECASE)
# What is itself the name of a value, and the look of such a value: "my email is down" gives no new address.
_ATTRIBUTES = {
    re.compile(r"(?i)favou?rite "): re.compile(
        r"(?!(?:too|very|so|a bit|closed|gone|\w{4,}ing|\w+ to)\b)\S+(?: \S+){0,4}"
    ),
    re.compile(r"(?i)\b(?:sur|nick)?name$"): re.compile(r"[A-Z]\S*(?: [A-Z]\S*)*"),
    re.compile(r"(?i)\b(?:address|email)$"): re.compile(r".*[\d@].*"),
    re.compile(r"(?i)\b(?:password|passcode|username)$"): re.compile(r"(?!wrong|weak|strong|secure|expir)\S+"),
}
PEOPLE = _any(
    "i|we|wife|husband|partner|girlfriend|boyfriend|mum|mom|mother|dad|father|parents|sister|brother|son|daughter"
    "|friend|cousin|aunt|uncle|colleague|coworker|neighbou?r|grand\\w+|niece|nephew|boss|manager|kid|child|client"
)
_POST = _any(
    "manager|boss|doctor|gp|dentist|vet|landlord|landlady|teacher|tutor|supervisor|therapist|accountant|lawyer|employer"
    "|bank|provider|insurer|coach|lead|mentor|girlfriend|boyfriend"
)
_ORIGIN = _any(r"\w+(?:ish|ese|ian|can)|French|Dutch|German|Greek|Swiss|Welsh|Catholic|Muslim|Hindu")
_UNCAPITALISED = re.compile(  # typed text often has no capitals to tell a name by
    r"(?:(?<=live in )|(?<=lives in )|(?<=work at )|(?<=works at )|(?<=work for )|(?<=works for ))"
    r"(?!(?:home|night|fun|free|weekends|myself|hope|fear|town|peace|times|money)\b)[a-z]+$"
)
_TO_A_TIME = _any(rf"to (?:next |the )?(?:{WEEKDAY}|{MONTH}|\d)\w*")
_LATELY = _any(r"yesterday|today|(?:last|this) (?:week|weekend|month|year|spring|summer|autumn|winter)")
_PAST = re.compile(r"(?!parked|cancell?ed|switched|changed|need|feed)\w+ed")
_IDLE = frozenset(terms("every number really still always usually got"))


@dataclass(frozen=True)
class Claim:
    """`frame` is the predicate without its `values`. A clause that claims nothing of the present has no `subject`."""

    clause: str
    subject: str = ""
    verb: str = ""
    frame: frozenset[str] = frozenset()
    values: Values = field(default_factory=dict)
    negated: bool = False
    announced: bool = False  # said as a change: "now", "no longer", "actually"
    added: bool = False  # said as an addition: "also", "another"

    @property
    def slot(self) -> str:
        return f"{self.subject}|{' '.join(sorted(self.frame))}"

    @property
    def terms(self) -> frozenset[str]:
        return self.frame.union(*(terms(" ".join(value)) for value in self.values.values()))


@lru_cache(1024)
def read(statement: str) -> tuple[Claim, ...]:
    """Every clause that says something, other than a bare "I've moved"."""
    if len(statement) > LONGEST:
        return ()
    claims, announced = [], False
    for sentence in sentences.split(statement):
        unreal = bool(re.search(r"\b(?:if|unless|suppose)\b|[\"“]", sentence, re.IGNORECASE))
        for clause in [sentence] if _TWO_PEOPLE.match(sentence) else _CLAUSE.split(sentence):
            plain = clause.replace("’", "'")
            for pattern, full in _CONTRACTIONS.items():
                plain = re.sub(pattern, full, plain)
            changed = bool(_CHANGED.search(re.sub(r"\bNew [A-Z]", "", plain)) or re.match(r"(?i)no\b,?", plain))
            plain = sentences.LEAD_IN.sub("", plain).strip(" .!,")
            if _ANNOUNCES.fullmatch(plain):
                announced = announced or changed
            else:
                claims.append(Claim(clause) if unreal else _claim(clause, plain, announced or changed))
    return tuple(claims)


def _claim(clause: str, plain: str, announced: bool) -> Claim:
    plain = re.sub(r",? \b(?:u[mh]|er)\b,?", "", plain)
    plain = re.sub(r"(?:, | and )not .*|,? (?:instead of|rather than) .*", "", plain)
    plain = re.sub(r"(?i)(?<=my )new |(?<=our )new |(?<=the )new |^now,? ", "", plain)
    plain = " ".join(_NOW.sub("", plain).split()).strip(" ,")
    plain = _KEPT.sub(r"\1 is ", _CHANGED_IT.sub(r"\1 has moved to ", _TWO_PEOPLE.sub("we", plain)))
    plain = re.sub(r"(?i)'s name is\b", " is called", re.sub(r"(?i)^(?:you can )?call me\b", "my name is", plain))
    plain = re.sub(r"(?i) (?:has been|was|got) (?=moved|resched|postponed|changed|pushed|cancel)", " has ", plain)
    plain = re.sub(r"^(?!(?:He|She|It|That|This)\b)([A-Z]\w+) is (my \w+)$", r"\2 is \1", plain)
    if _UNREAL.search(plain) or not (match := _SUBJECT.fullmatch(plain)):
        return Claim(clause)
    who, predicate = match.groups()
    for pattern, state in _ENDINGS.items():
        predicate = re.sub(pattern, state, predicate)
    negated = bool(_NEGATED.search(predicate))
    predicate = _NEGATED.sub(r"\1\2", predicate)
    person = bool(PEOPLE.fullmatch(who.split()[-1])) or (" " not in who and not _TO_A_TIME.search(predicate))
    for pattern, state in (_PERSONAL if person else _THINGS).items():
        if re.match(pattern, predicate, re.IGNORECASE):
            predicate = re.sub(pattern, state, _LATELY.sub("", predicate).strip(), flags=re.IGNORECASE)
    predicate = re.sub(r"^(?:have got|has got|owns?) ", "have ", predicate)
    predicate = re.sub(r" years? old\b", "", predicate)
    found, rest = _values(who, predicate, person)
    subject = "i" if who.lower() in ("i", "we") else " ".join(t for t in terms(who) if t != "number")
    verb = "is" if _COPULA.match(predicate) else predicate.partition(" ")[0].lower()
    if _PAST.fullmatch(verb):
        return Claim(clause)
    frame = frozenset(terms(rest)) - _IDLE
    return Claim(clause, subject, verb, frame, found, negated, announced, bool(_ALSO.search(plain)))


def _values(who: str, predicate: str, person: bool) -> tuple[Values, str]:
    if named := _NAMED.fullmatch(predicate):
        return {"name": frozenset(terms(named[1]))}, ""
    predicate = _UNCAPITALISED.sub(lambda match: match[0].title(), predicate)
    found, rest = values.take(predicate)
    if copula := _COPULA.fullmatch(predicate):
        if any(thing.search(who) and look.fullmatch(copula[1]) for thing, look in _ATTRIBUTES.items()):
            return {"value": frozenset(terms(copula[1]))}, ""
        if not person and terms(rest) and not found.keys() & {"day", "time"} and (place := values.place(copula[1])):
            return place, ""
        if copula[1][0].isupper() and "name" in found and not (_POST.search(who) and not _ORIGIN.search(predicate)):
            return {}, predicate  # "is Spanish" names nobody
    # Working at, in and with someone are different claims.
    if "name" in found and (before := re.search(r"\b(at|for|in|on|with|from|to|near) (?:the )?[A-Z]", predicate)):
        rest += f" by{before[1].replace('for', 'at')}"
    return found, rest
