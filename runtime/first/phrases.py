"""The kinds of utterance that rules recognise, in English."""

import re

from memory.sentences import split
from memory.words import words
from runtime.first.people import is_personal
from runtime.first.wording import tidy

_ASKING = r"(?:(?:can|could|would|will) you |i want you to |i'd like you to |let's |can we )?(?:please )?"


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\W*(?:{pattern})(?:,? (?:please|now|again|then|clarion))*\W*", re.IGNORECASE | re.DOTALL)


BACKCHANNELS = frozenset(
    words("m mm mmm hm hmm mhm mhmm uh um huh ah aha oh ooh ok okay yeah yes yep right sure i see wow cool nice got it")
)
STOP = _whole(
    r"(?:(?:no|ok(?:ay)?|wait|stop(?: talking| it)?|(?:hold|hang) on|please)\b\W*)*"
    r"(?:wait|stop(?: talking| it)?|(?:hold|hang) on|(?:be )?quiet|shush|(?:that's )?enough)"
)
YES = _whole(r"(?:(?:yes|yeah|yep|sure|correct|confirm|do it|go ahead|please do|(?:forget|erase) it)\b\W*)+")
NO = _whole(r"(?:(?:no|nope|don't|cancel|never mind|keep it|leave it|thanks|wait|stop)\b\W*)+")
REPEAT = _whole(
    rf"{_ASKING}(?:say (?:that|it) again|repeat(?: that| it| yourself)?|come again|pardon(?: me)?|what(?: was that)?"
    r"|what did you (?:just )?say|i (?:didn't|did not) (?:catch|hear) (?:that|you))"
)
FORGET = _whole(rf"{_ASKING}(?:forget|erase|delete)(?! (?:about )?it\W*$)(?: about)? (?P<what>.+?)")
THE_LAST_THING = _whole(r"that|this|what i (?:just )?(?:said|told you)|(?:the|that) last (?:thing|one|bit).*")
EVERYTHING = _whole(r"me|(?:everything|all)(?: (?:you know|i(?:'ve)? told you|my memories|of it))?(?: about me)?")
REMEMBER = re.compile(
    rf"\W*(?:(?:and|oh|ok(?:ay)?|also|so)\W+)*{_ASKING}(?:remember|never forget|don't forget|make a note|note)"
    r"(?: that\b|[,:]|(?= (?:i|we|my|our|the|to)\b))(?![^.]*\?)|\W*(?:can|could|will) you (?:please )?remember that\b",
    re.IGNORECASE,
)
OFF_RECORD = re.compile(
    rf"\W*{_ASKING}(?:(?:go(?:ing)?|talk|this is|keep this|we're|i'm going) )?off[ -]the[ -]record\b"
    rf"|\W*{_ASKING}(?:stop (?:remembering|recording)\W*$|(?:don't|do not) (?:remember|record|save) this\b)",
    re.IGNORECASE,
)
ON_RECORD = _whole(rf"{_ASKING}(?:(?:go |we're )?(?:back )?on the record|(?:you can )?start (?:remembering|recording))")
TIME = _whole(
    r"what time is it|(?:do you know|can you tell me) what time it is|what(?:'s| is) the time|do you have the time"
)
_DAY = r"today|tonight|tomorrow|yesterday|the day after tomorrow"
DATE = _whole(
    rf"(?:what(?:'s| is| was) (?:the date|today's date)|what (?:day|date|month|year) (?:is|was|will)(?: it)?(?: be)?)"
    rf"(?<!is)(?: (?P<when>{_DAY}))?|what (?:day )?is today"
)
DAYS_UNTIL = _whole(
    r"how (?:many days|long)(?: is it| are there| to go)? (?:until|till|to) (?P<when>(?!.*\b(?:my|our)\b).+?)"
)
SUM = _whole(r"(?:what(?:'s| is)|how much is|calculate|work out) (?P<sum>.+?)(?: (?:pounds|dollars|euros))?")
JUST_SAID = _whole(r"what did i just (?:say|tell you|ask)")
HOW_KNOWN = _whole(
    r"(?:really\W+)?(?:are you (?:sure|certain)(?: about that)?|how do you know(?: that)?|who told you(?: that)?"
    r"|when did i (?:say|tell you) that|where did you (?:get|hear) that(?: from)?)"
)
EARLIER_ANSWER = _whole(
    r"(?:what|which|where)(?P<kind>(?: \w+){1,2})? did you (?:say|recommend|suggest|advise|tell me)(?P<topic>.*?)"
)
AGENDA = _whole(
    r"(?:what(?:'s| is) (?:on|happening|planned)|what (?:do i have|have i got)(?: on| planned)?|what am i doing"
    r"|(?:do i have|have i got) (?:anything|any plans)(?: on| planned)?|what(?:'s| is| are) my (?:plans?|schedule)"
    r"|am i (?:free|busy))(?: for| on)? (?P<when>.+?)"
)
RECOUNT = _whole(
    r"what (?:did|have) (?:i|we) (?:just )?(?:tell you|told you|say|said|talk(?:ed)? about|discuss(?:ed)?)(?P<when>.*?)"
    r"|(?:what (?:else )?do you|tell me what (?:else )?you) (?:know|remember)(?P<topic> about .+?)?"
    r"|tell me (?:something )?about (?:myself|(?P<theirs>my .+?))|do you (?:remember|know) (?:me|who i am)"
    r"|(?:did|have) i (?:ever )?(?:tell you about|told you about|mention(?:ed)?) (?P<mentioned>.+?)"
)
SPELL = _whole(rf"{_ASKING}(?:how do (?:you|i) )?spell (?P<word>[a-z]{{3,30}})")
REMIND = _whole(rf"{_ASKING}remind me to (?P<task>.+?)")
# A small model says yes to these as readily as no, and a wrong yes can do harm.
SAFETY = re.compile(
    r"^(?:can|could|should|may) (?!you)(?:(?:my|an?) )?\w+ (?:still |safely )?(?:take|mix|eat|drink|give)\b"
    r"(?! (?:an?|the|me|you) )|^(?:is|are|would) .*\b(?:safe|dangerous|poisonous|toxic|harmful)\b"
    r"|\b(?:dos(?:e|es|age)|overdose|side effects?)\b"
    r"|^how (?:much|many) .*\b(?:can|should) (?:i|we|you) (?:take|give)\b",
    re.IGNORECASE,
)
ACTION = re.compile(
    rf"{_ASKING}(?:remind me (?:to|at|in|tomorrow|on)|wake me|(?:set|start|cancel) (?:an?|the|my) [\w -]*?"
    r"(?:reminder|alarm|timer)|send |e?mail |text |call (?!me)|book |order |buy |play |turn (?:on|off|up|down|the)"
    r"|switch (?:on|off)|add .* to my|schedule )"
    r"|i(?:'d| would) like to (?:transfer|pay|book|order|send|cancel|reset|schedule|replace|check my)\b",
    re.IGNORECASE,
)
LIVE_DATA = re.compile(
    r"\b(?:what(?:'s| is)|how(?:'s| is)) (?:the|today's) (?:weather|forecast|news|traffic|score)\b"
    r"|\b(?:will it|is it going to) (?:rain|snow)\b|\bwhat time is it in\b",
    re.IGNORECASE,
)
WHAT_INSTEAD = "Sorry. What should it be?"
# A few words that could fill a gap, with no subject or verb of their own.
BARE_VALUE = re.compile(
    r"(?:(?:it|that|he|she|they|i)(?:'s|'re|'m| is| are| am| was) (?:called |named )?)?(?:mostly |probably )?"
    r"(?![^,]*\b(?:i|we|you|he|she|they|it|that|is|are|was|not|no)\b)(?P<value>[\w'-]+(?: [\w':-]+){0,4})"
    r"(?:, (?:definitely|probably|mostly|of course|i think|obviously))?[.!]?",
    re.IGNORECASE,
)
# A whole clause about the user or their things, as against a fragment or a remark to the agent.
FACT = re.compile(
    r"(?!.*\b(?:you|your|think(?:ing)?|guess|mean|know|wish|hope|rather|alright|agree|bored|should|might)\b"
    r"|.* can't (?:decide|wait)|.* (?:it|that|this|one|so)\W*$)"
    r"(?:(?:i|we)(?:'\w+)?(?: \S+){2}|(?:my|our|the)(?: \S+){3}"
    r"|(?-i:(?!(?:It|That|This|There|What|He|She|They)\b)[A-Z][a-z]+)(?:'s \w+)? (?:is|has|was|\w{2,}(?:s|ed)) \S)",
    re.IGNORECASE,
)
# "I" and "we" that mean anyone, as in "How do I boil an egg?"
_ADVICE = re.compile(
    r"\bhow (?:do|can|could|would|should) (?:i|we) "
    r"(?!(?:like|take|prefer|know|usually|normally|get (?:around|to work|to my))\b)"
    r"|\b(?:tips|ideas|advice|suggest|recommend|how to|(?:help|teach) me"
    r"|what should i|think i should)\b|^what(?:'s| is| are) (?:an?|some|\d+)\b",
    re.IGNORECASE,
)
_IMPERSONAL = re.compile(
    r"^(?:explain|describe|define|translate|write)\b|\b(?:should|shall|can|could) (?:i|we)\b"
    r"|\b(?:tell|give|show|write|sing) me (?:an?|some|more|about|how|why|\w+ \w+s)\b"
    r"(?!.*\b(?:i|me|myself)\b)|\bhow (?:long|much|many \w+) do i (?:need|have) to\b",
    re.IGNORECASE,
)
GO_ON = _whole(r"tell me more|go on|(?:and |then )?what else|keep going|(?:tell me )?another(?: one)?|one more")
FAREWELL = re.compile(r"(?:^|[,.!] )(?:(?:good)?bye|see you (?:later|soon|tomorrow))(?: now| for now| then)?\W*$", re.I)
THANKS = _whole(r"(?:thanks|thank you)\b(?! to\b)(?!.*\b(?:i|my|we|our|wh\w+|how|me)\b).{0,40}")
CALL_OFF = _whole(r"cancel (?:that|it)(?:\W+(?:i'm|we're) not going)?")
CALL_ME = _whole(r"(?:you can |just )?call me (?P<name>(?-i:[A-Z])\w+)")
ABOUT_SELF = re.compile(r"\b(?!(?-i:US|(?<=War )I)\b)(i|we|me|us|my|our|mine|ours)\b", re.IGNORECASE)


def seeks_advice(question: str) -> bool:
    """Whether it says "I" or "me" without asking for anything that the user would have had to tell us."""
    return bool(_ADVICE.search(question) or (_IMPERSONAL.search(question) and not is_personal(question)))


def is_backchannel(text: str) -> bool:
    """Sounds that mean "go on"."""
    heard = words(text)
    return len(heard) <= 4 and BACKCHANNELS.issuperset(heard)


def question_answered(reply: str, text: str) -> str:
    """The question that ended the agent's `reply`, if `text` needs it to make sense."""
    question = (split(reply) or [""])[-1]
    invites = re.search(r"(?i)what happened|on your mind|how are you|\belse\b|\bhelp\b|shall i|like me to", question)
    evades = is_backchannel(text) and re.match(r"(?i)wh|how", question)
    return question if question.endswith("?") and not (invites or evades) else ""


def fits(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """A match of the whole utterance, with or without its "oh, well"."""
    return pattern.fullmatch(text.replace("’", "'")) or pattern.fullmatch(tidy(text))
