"""Text as search terms."""

import hashlib
import threading
import unicodedata
from collections.abc import Iterable

import regex
import Stemmer

_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
# Scripts that are written without spaces are indexed by characters and pairs of them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+)", regex.V1)

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both but by can could
    couldn d did didn do does doesn doing don during each for from had hadn has hasn have haven having he her here hers
    herself him himself his how i if in into is isn it its itself just ll m me might mine more most must my myself no
    nor not of off on once only or other our ours out over own re s same shall she should so some such t than that the
    their theirs them themselves then there these they this those through to too until up us ve very was wasn we were
    weren what when where which while who whom whose why will with would wouldn you your yours yourself
    oh um uh okay ok yeah please""".split()  # noqa: SIM905
)
# A stemmer sees only suffixes, yet "what did I buy" is answered by "I bought".
_FORMS = dict(
    pair.split(":")
    for pair in """ate:eat eaten:eat began:begin begun:begin bought:buy broke:break broken:break brought:bring
    built:build came:come caught:catch chose:choose chosen:choose drank:drink drew:draw drawn:draw drove:drive
    driven:drive fell:fall felt:feel flew:fly flown:fly forgot:forget found:find gave:give given:give got:get
    gotten:get grew:grow grown:grow heard:hear held:hold kept:keep knew:know known:know learnt:learn lent:lend lost:lose
    made:make met:meet paid:pay ran:run rode:ride said:say sang:sing sung:sing saw:see seen:see sent:send shot:shoot
    slept:sleep sold:sell spent:spend spoke:speak stolen:steal swam:swim taught:teach thought:think threw:throw
    told:tell took:take taken:take went:go gone:go goes:go woke:wake won:win wore:wear wrote:write written:write
    children:child kid:child kids:child men:man women:woman people:person feet:foot teeth:tooth mice:mouse
    mum:mother mom:mother dad:father
    grandad:grandfather grandpa:grandfather granny:grandmother grandma:grandmother movie:film movies:film
    favourite:favorite colour:color neighbour:neighbor""".split()  # noqa: SIM905
)
_WINDOW = 360  # characters
_stemmers = threading.local()


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    folded = unicodedata.normalize("NFKC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()
    found: list[str] = []
    for run, word in _WORD.findall(folded):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    stems: list[str] = _stemmers.english.stemWords([_FORMS.get(w, w) for w in words(text) if w not in STOP_WORDS])
    return stems


def digest(text: str, *context: str) -> int:
    """Equal for texts that differ only in case, spacing or closing punctuation."""
    plain = " ".join(text.casefold().split()).rstrip(".!,")
    return int.from_bytes(hashlib.sha256("\0".join([plain, *context]).encode()).digest()[:8], signed=True)


def excerpt(text: str, sought: Iterable[str]) -> str:
    """The stretch of a long text that holds most of the terms."""
    if len(text) <= _WINDOW:
        return text
    starts = [0, *(text.find(" ", at, at + 30) + 1 or at for at in range(_WINDOW // 2, len(text) - 40, _WINDOW // 2))]
    wanted = set(sought)
    return max((text[at : at + _WINDOW] for at in starts), key=lambda part: len(wanted.intersection(terms(part))))
