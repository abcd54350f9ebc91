"""Tells the agent's own voice, come back through the microphone, from the caller's."""

import difflib
import re
from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voice.audio import FRAME, RATE, Samples

LONGEST_DELAY_S = 0.9
COMPARED_FRAMES = 4
HOPS_PER_FRAME = 4
BAND = slice(4, 112)  # 125 to 3,500 Hz, which a telephone carries too
SURE, LIKELY, POSSIBLE = 0.88, 0.72, 0.25
LEVELS_NEEDED = 4
_WINDOW = np.hanning(FRAME).astype(np.float32)


class Echo:
    """Compares the microphone's latest spectra with those of what was just played, at every possible delay."""

    def __init__(self) -> None:
        self._played: Samples = np.empty(0, np.float32)
        self._quiet_frames = 0
        self._levels: deque[float] = deque(maxlen=60)

    def played(self, samples: Samples) -> None:
        kept = int(LONGEST_DELAY_S * RATE) + COMPARED_FRAMES * FRAME
        earlier = self._played if len(self._played) else np.zeros(COMPARED_FRAMES * FRAME, np.float32)
        self._played = np.concatenate([earlier, samples])[-kept:]
        self._quiet_frames = 0

    def tick(self) -> None:
        """One microphone frame has passed."""
        self._quiet_frames += 1
        if self._quiet_frames * FRAME > LONGEST_DELAY_S * RATE:
            self._played = self._played[:0]

    def explains(self, frames: Samples) -> bool:
        """Whether the microphone's last `COMPARED_FRAMES` frames are our own voice."""
        likeness, level = self._likeness(frames), float(frames[-1].std())
        if likeness > SURE:
            self._levels.append(level)
        # A room blurs some of the echo, but does not make it louder than the part that was recognised.
        as_quiet = len(self._levels) >= LEVELS_NEEDED and level < np.percentile(self._levels, 90)
        return likeness > (POSSIBLE if as_quiet else LIKELY)

    def _likeness(self, frames: Samples) -> float:
        if not len(self._played) or len(frames) < COMPARED_FRAMES:
            return 0.0
        padded = np.pad(self._played, (0, (COMPARED_FRAMES - 1) * FRAME))
        played = _spectra(sliding_window_view(padded, FRAME)[:: FRAME // HOPS_PER_FRAME])
        span = (COMPARED_FRAMES - 1) * HOPS_PER_FRAME + 1
        candidates = sliding_window_view(played, span, axis=0)[:, :, ::HOPS_PER_FRAME]
        heard = _spectra(frames).T
        matches = np.einsum("dbf,bf->d", candidates, heard)
        sizes = np.sqrt(np.einsum("dbf,dbf->d", candidates, candidates) * np.sum(heard**2))
        return float(np.max(matches / (sizes + 1e-9)))


def _spectra(frames: Samples) -> Samples:
    """The fine structure of each frame's spectrum: a voice's harmonics, less the slope that all speech shares."""
    levels = np.sqrt(np.abs(np.fft.rfft(frames * _WINDOW)))
    smooth = sliding_window_view(np.pad(levels, ((0, 0), (6, 6)), "edge"), 13, axis=1).mean(axis=2)
    return np.asarray((levels - smooth)[:, BAND], np.float32)


def repeats(heard: str, said: str) -> bool:
    """Whether two or more transcribed words are, near enough, a run of what the agent said."""
    ours, theirs = (re.findall(r"\w+", text.lower()) for text in (said, heard))
    runs = (" ".join(ours[start : start + len(theirs)]) for start in range(len(ours)))
    return len(theirs) > 1 and bool(difflib.get_close_matches(" ".join(theirs), runs, n=1, cutoff=0.85))
