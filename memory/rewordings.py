"""The many ways to say a thing, each rewritten as one. A change is rewritten as the state that it leads to."""

import re

from memory.periods import MONTH, WEEKDAY
from memory.values import HOUR

Rules = list[tuple[re.Pattern[str], str]]

_NAME = r"(?-i:[A-Z])"
_OWN = r"(?:my|our|the|his|her)"
_THING = rf"({_OWN} [\w' -]+?)"
_HAS = r"(?:(?:has|have|had to|is|was|were) )?(?:been |got )?"
_MOVED = rf"{_HAS}(?:moved|changed|switched|rescheduled|postponed|pushed(?: back)?|put back|brought forward)"
_FROM = r"( from [\w: ]+)?"
_PARTNER = rf"(my \w+|{_NAME}\w+)"
_WHEN = rf"(?:on |at |next )(?:the )?(?:{WEEKDAY}|{MONTH}|\d|{HOUR}\b)"
_LATELY = (
    r"(?: (?:yesterday|today|(?:last|this|in the) (?:night|morning|week|weekend|month|year|spring|summer|autumn|winter)"
    rf"|(?:on|last) (?:{WEEKDAY})|in (?:{MONTH})|(?:a|two|three|a few|a couple of) (?:day|week|month)s? ago))?$"
)
_DISMISSED = r"(?:retired|resigned|made redundant|laid off|fired|sacked|(?:quit|lost|left) (?:my|his|her) job)"
_GAVE_UP = r"(?:quit|(?:gave|given) up(?: on)?|packed in|cut out|stopped(?! (?:at|by|in|for|off|working)\b))"
_HIRED = r"(?:started(?: working| a(?: new)? job)?|(?:got|took|have|has) (?:a|the)(?: new)? job)"
_JOB = (
    r"an? (?!.*(?:good|bad|great|terrible|keen|amateur))(?:\w+ ){0,2}"
    r"(?:nurse|chef|vet|student|pilot|architect|mechanic|midwife|doctor|surgeon|barista|accountant|consultant"
    r"|assistant|analyst|scientist|journalist|receptionist|therapist|dentist|pharmacist|librarian|paramedic"
    r"|(?:teach|lectur|engine|develop|programm|design|manag|lawy|plumb|carpent|wait|research|offic|cashi|bak|farm"
    r"|build|firefight|recruit|bartend)er|(?:direct|profess|edit|solicit|administrat)or|\w+(?:ician|ologist))"
    r"(?=$| at | for | in | since )"
)


def _rules(table: dict[str, str]) -> Rules:
    return [(re.compile(f"^{said}", re.IGNORECASE), meant) for said, meant in table.items()]


def apply(rules: Rules, text: str) -> str:
    """The first rule that fits."""
    return next((said.sub(meant, text) for said, meant in rules if said.match(text)), text)


# "I'm at Tesco now" is a new job only after "I quit": (the clause before, how this one is then read).
AFTER = [
    (
        re.compile(r"(?i)\b(?:quit|resigned|my notice|jobs?$|redundant)"),
        _rules({r"(.+?) (?:am|is) (?:at|with) ": r"\1 work at "}),
    ),
    (
        re.compile(r"(?i)\b(?:moved|relocated)(?: house| out| away)?$"),
        _rules({rf"(.+?) (?:am|is|are) in (?={_NAME})": r"\1 live in "}),
    ),
    (re.compile(r"(?i)\b(?:changed|switched) banks?$"), _rules({r"(i|we) (?:am|are) with ": r"\1 bank with "})),
]
# Whole clauses whose subject is not what they are about.
CLAUSES = _rules(
    {
        rf"(?:you can )?call me\b(?! (?:{WEEKDAY}))": "my name is",
        r"(.+)'s name is\b": r"\1 is called",
        rf"(?!(?:he|she|it|that|this)\b)({_NAME}\w+) is (my \w+)$": r"\2 is \1",
        rf"(?:i|we|they) {_MOVED} {_THING}{_FROM} (?:to|until|for(?= the \d| {WEEKDAY})) ": r"\1 has moved\2 to ",
        rf"(?:i|we|they) (?:have )?{_HAS}(?:move|push(?:ed)?) {_THING} back to ": r"\1 has moved to ",
        rf"(?:i|we) (?:keep|put|have put) {_THING} (?=(?:in|under|behind|on) )": r"\1 is ",
        rf"(?:i(?= had to|.* to sleep)|we|they|the vet) {_HAS}put (.+?) (?:down|to sleep){_LATELY}": r"\1 has died",
        rf"(?:i|we) (?:have )?had (.+?) put (?:down|to sleep){_LATELY}": r"\1 has died",
        rf"(.+?) {_HAS}(?:died|passed away|put down|put to sleep){_LATELY}": r"\1 has died",
        rf"(.+?) {_HAS}cancell?ed$": r"I no longer have \1",
        rf"(.+?) (?:is|{_HAS}called) off$": r"I no longer attend \1",
        rf"(?:they|{_OWN} (?:doctor|gp)) (?:has |have )?(?:took|taken) me off ": "I came off ",
        rf"{_PARTNER} and I {_HAS}(?:broke|broken|split) up{_LATELY}": r"I no longer date \1",
        rf"(?:i|we) {_HAS}(?:broke|broken|split) up with {_PARTNER}{_LATELY}": r"I no longer date \1",
        rf"{_PARTNER} and I\b": "we",
    }
)
# One of the speaker's appointments, of which there may be several alike.
APPOINTMENTS = _rules(
    {rf"(?:i|we) (?:have(?: got)?|(?:am|are) seeing) (?:an?|{_OWN}) ([\w' -]+?) (?={_WHEN})": r"the \1 is "}
)
# Predicates. "No longer" marks an ending, and `do` stands for any habit.
ENDINGS = _rules(
    {
        r"(?:hates?|dislikes?|can not stand) ": "not like ",
        rf"(?:have |has )?(?:gone|went) off (.+?){_LATELY}": r"no longer like \1",
        r"(?:have |has )?switched from ([\w ]+?) to \w+(?: \w+)?$": r"no longer use \1",
        rf"{_HAS}{_DISMISSED}{_LATELY}": "no longer work",
        rf"{_HAS}(?:{_DISMISSED} (?:at|from|by)|left(?= {_NAME}[\w ]*$)) (.+?){_LATELY}": r"no longer work at \1",
        rf"{_HAS}(?:sold|cancell?ed|got rid of|gave away|given away|rehomed?|traded in|(?:gave|given) up(?= {_OWN} ))"
        rf" (.+?)(?: for an? .*)?{_LATELY}": r"no longer have \1",
        rf"(?:have |has )?(?:came|come) off (?!the )(.+?){_LATELY}": r"no longer take \1",
        rf"{_HAS}(?:stopped|{_GAVE_UP}) (?:going to|doing) (.+?){_LATELY}": r"no longer do \1",
        rf"{_HAS}(?:stopped|{_GAVE_UP}) (\w+ing .+?){_LATELY}": r"no longer \1",
        rf"{_HAS}{_GAVE_UP} (.+?){_LATELY}": r"no longer do \1",
        rf"(?:am|is|are|(?:have |has )?got) divorced{_LATELY}": "is no longer married",
    }
)
PEOPLE = _rules(
    {
        rf"(?:have |has )?(?:moved|relocated)(?: house| back)?{_FROM} to ({_NAME}.*?){_LATELY}": r"live in \2\1",
        r"(?:am|is|are) based ": "live ",
        r"(?:am|is|are) (?=(?:liv|learn|study|dat)ing |working (?!at (?:an?|the) ))": "",
        rf"(?:have|has) been ({_JOB}.*?) (?:for|since) .*": r"work as \1",
        r"(?:have|has) (?:been (?=\w+ing )|(?=lived|worked))(.+?) (?:for|since) .*": r"\1",
        r"(?:have|has) been (.+?) (?:for|since) .*": r"is \1",
        rf"{_HAS}{_HIRED} (?:at|with|for) (.+?){_LATELY}": r"work at \1",
        rf"(?:am|is|became|(?:have|has) (?:become|been)) (?={_JOB})": "work as ",
        rf"(?:have |has )?turned (\w+(?:-\w+)?){_LATELY}": r"is \1",
        rf"(?:have |has )?got (married|engaged){_LATELY}": r"is \1",
        r"(?:have got|has got|owns?) ": "have ",
        r"(?:loves?|enjoys?) ": "like ",
    }
)
THINGS = _rules(
    {
        rf"{_MOVED}{_FROM} to ({HOUR})$": r"is at \2\1",
        rf"(?:{_MOVED}|(?:has )?(?:gone|went) (?:up|down)){_FROM} (?:to|until) (.+)": r"is \2\1",
    }
)
