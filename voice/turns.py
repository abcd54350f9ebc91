"""When a turn starts, what to transcribe, and when it ends: a state machine with no I/O, counted in frames."""

from collections import deque
from dataclasses import dataclass

from voice.audio import FRAME_S
from voice.endpoint import Detection

ONSET = 2
HESITATION = round(0.4 / FRAME_S)
PARTIAL_EVERY = round(0.9 / FRAME_S)
# Long speech is settled stretch by stretch at its pauses, so that little is left to transcribe when it ends.
CLEAR_PAUSE = round(0.25 / FRAME_S)
SETTLE_AT_CLEAR_PAUSE = round(7 / FRAME_S)
SETTLE_AT_ANY_PAUSE = round(11 / FRAME_S)
LONGEST_STRETCH = round(16 / FRAME_S)
CUT_WITHIN = round(4 / FRAME_S)
LONGEST_TURN = round(600 / FRAME_S)
STAYING_VOICED = 0.7  # of the threshold


@dataclass(eq=False)
class Stretch:
    """Frames to transcribe, and how many of the turn's were voiced. Report their words to `Turns.transcribed`."""

    start: int
    end: int
    voiced: int
    text: str | None = None


@dataclass(frozen=True)
class Abandon:
    stretch: Stretch


@dataclass(frozen=True)
class Started:
    at: float


@dataclass(frozen=True)
class Resumed:
    """The speaker went on after a pause."""


@dataclass(frozen=True)
class Words:
    """The turn so far. At a pause it may be the whole turn."""

    text: str
    at_pause: bool


@dataclass(frozen=True)
class Ended:
    """The turn is over. Its text is empty if it was only a noise."""

    text: str
    at: float


TurnEvent = Started | Resumed | Words | Ended
Action = TurnEvent | Stretch | Abandon


class Turns:
    def __init__(self) -> None:
        self.detection = Detection()
        self.partials = False
        self.now = 0
        self.last_voiced = 0
        self._recent: deque[float] = deque(maxlen=CUT_WITHIN)
        self._reset()

    def _reset(self) -> None:
        self.speaking = False
        self._paused = self._closing = self._hesitant = False
        self._run = self._voiced = 0
        self._began = self._open_from = self.now
        self._settled: list[Stretch] = []
        self._latest: Stretch | None = None

    @property
    def talking(self) -> bool:
        """In a turn, and not in one of its pauses."""
        return self.speaking and not self._paused

    def frame(self, probability: float) -> list[Action]:
        self.now += 1
        self._recent.append(probability)
        talking = self.talking
        voiced = probability >= self.detection.threshold * (STAYING_VOICED if talking else 1)
        self._run = self._run + 1 if voiced else 0
        if self._closing:
            return []
        if self.speaking and self.now - self._began >= LONGEST_TURN:
            return self.commit()
        if talking:
            if voiced:
                self.last_voiced = self.now
                self._voiced += 1
            return self._go_on() if voiced else self._pause()
        if self._run >= ONSET:
            return self._resume() if self.speaking else self._start()
        return self._end_if_due()

    def transcribed(self, stretch: Stretch, text: str) -> list[Action]:
        stretch.text = text
        stretches = self._stretches()
        if stretch not in stretches or any(each.text is None for each in stretches):
            return []
        return [Words(self._text(), self._paused), *self._end_if_due()]

    def commit(self) -> list[Action]:
        """End the turn as soon as its words are known."""
        if not self.speaking:
            return [Ended("", self.now * FRAME_S)]
        self._closing = True
        return self._end_if_due() if self._paused else self._pause()

    def clear(self) -> list[Action]:
        abandoned: list[Action] = [Abandon(stretch) for stretch in self._stretches()]
        self._reset()
        return abandoned

    def _start(self) -> list[Action]:
        self.speaking, self.last_voiced = True, self.now
        self._began = self._open_from = self._with_prefix(self._open_from)
        return [Started(self._began * FRAME_S)]

    def _with_prefix(self, earliest: int) -> int:
        return max(earliest, self.now - self._run - round(self.detection.prefix_s / FRAME_S))

    def _pause(self) -> list[Action]:
        self._paused = True
        return self._transcribe(self.now)

    def _resume(self) -> list[Action]:
        assert self._latest
        silence = self.now - self._run - self.last_voiced
        self._paused, self.last_voiced = False, self.now
        self._hesitant |= silence >= HESITATION
        if self.now - self._open_from >= (SETTLE_AT_CLEAR_PAUSE if silence >= CLEAR_PAUSE else SETTLE_AT_ANY_PAUSE):
            self._settle(self._latest, self._with_prefix(self._latest.end))
            return [Resumed()]
        return [Resumed(), Abandon(self._latest)]

    def _go_on(self) -> list[Action]:
        if self.now - self._open_from >= LONGEST_STRETCH:
            quietest = min(range(len(self._recent)), key=self._recent.__getitem__)
            actions = self._transcribe(self.now - len(self._recent) + quietest)
            assert self._latest
            self._settle(self._latest, self._latest.end)
            return actions
        since = self._latest.end if self._latest else self._open_from
        return self._transcribe(self.now) if self.partials and self.now - since >= PARTIAL_EVERY else []

    def _transcribe(self, end: int) -> list[Action]:
        outdated, self._latest = self._latest, Stretch(self._open_from, end, self._voiced)
        return [Abandon(outdated), self._latest] if outdated else [self._latest]

    def _settle(self, stretch: Stretch, open_from: int) -> None:
        self._settled.append(stretch)
        self._open_from, self._latest = open_from, None

    def _stretches(self) -> list[Stretch]:
        return [*self._settled, self._latest] if self._latest else self._settled

    def _text(self) -> str:
        return " ".join(stretch.text for stretch in self._stretches() if stretch.text)

    def _end_if_due(self) -> list[Action]:
        if not self._paused or any(stretch.text is None for stretch in self._stretches()):
            return []
        text = self._text()
        hold = self.detection.hold(text, self._hesitant)
        # One voiced frame may be the speaker going on: wait for the next.
        if not self._closing and (self._run or (self.now - self.last_voiced) * FRAME_S < hold):
            return []
        self._reset()
        return [Ended(text, self.last_voiced * FRAME_S)]
