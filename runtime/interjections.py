"""The few sounds that the floor must tell apart while Clarion is speaking, before there is a turn to read."""

from memory.words import words

_BACKCHANNELS = frozenset(
    words("m mm mmm hm hmm mhm mhmm uh um huh ah aha oh ooh ok okay yeah yes yep right sure i see wow cool nice got it")
)
_YES = frozenset(words("yes yeah yep sure"))
_STOP = frozenset(words("wait stop hold hang quiet shush enough"))
_AROUND_STOP = frozenset(words("no ok okay oh um uh well sorry please talking it on be that s now then clarion"))


def is_backchannel(text: str) -> bool:
    """Sounds that mean "go on"."""
    heard = words(text)
    return len(heard) <= 4 and _BACKCHANNELS.issuperset(heard)


def agrees(text: str) -> bool:
    """Whether a backchannel would be a yes, after a question."""
    return not _YES.isdisjoint(words(text))


def wants_silence(text: str) -> bool:
    heard = set(words(text))
    return bool(heard & _STOP) and heard <= _STOP | _AROUND_STOP
