from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice.audio import FRAME_S
from voice.endpoint import Detection, rejoined
from voice.turns import LONGEST_STRETCH, Abandon, Ended, Started, Stretch, Turns


def run(turns, voiced, words):
    """Transcribes each stretch at once. Returns the events, with the frame at which each came."""
    log = []
    for frame in voiced:
        pending = turns.frame(float(frame))
        while pending:
            action = pending.pop(0)
            log.append((turns.now, action))
            if isinstance(action, Stretch):
                pending += turns.transcribed(action, words(action))
    return log


def wait_after(text, detection=Detection()):  # noqa: B008
    turns = Turns()
    turns.detection = detection
    log = run(turns, [1] * 20 + [0] * 200, lambda _: text)
    return next(((at - 20) * FRAME_S for at, action in log if isinstance(action, Ended)), None)


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        ("What is my dog called?", 0, 0.2),
        ("What is she allergic to?", 0, 0.2),
        ("My dog is called Biscuit.", 0.4, 0.7),
        ("Yes.", 0.4, 0.7),
        ("The number is 0207", 1, 1.3),
        ("What is?", 1, 1.3),
        ("I need to get a", 1.4, 1.7),
        ("I need to get a.", 1.4, 1.7),
        ("What is my?", 1.4, 1.7),
        ("And then, um,", 1.4, 1.7),
        ("Green Lane.", 1.4, 1.7),
    ],
)
def test_the_wait_follows_the_meaning(text, least, most):
    assert least <= wait_after(text) <= most


def test_a_fixed_silence_eagerness_and_push_to_talk():
    assert wait_after("I need to get a", Detection("silence", silence_s=0.3)) == pytest.approx(0.3, abs=FRAME_S)
    waits = [wait_after("I like green tea.", Detection(eagerness=level)) for level in ("high", "medium", "low")]
    assert waits == sorted(set(waits))
    assert wait_after("Are you there?", Detection("manual")) is None


def test_a_click_starts_no_turn():
    assert run(Turns(), [0, 1, 0, 0] * 20, lambda _: "") == []


@given(st.lists(st.tuples(st.integers(2, 900), st.integers(1, 90)), min_size=1, max_size=8), st.booleans())
def test_all_speech_is_transcribed_once_in_stretches_that_fit(bursts, partials):
    voiced = [frame for talk, pause in bursts for frame in [1] * talk + [0] * pause] + [0] * 120
    turns = Turns()
    turns.partials = partials
    actions = [action for _, action in run(turns, voiced, lambda stretch: f"{stretch.start}-{stretch.end} and")]

    edges = [type(action) for action in actions if isinstance(action, Started | Ended)]
    assert edges == [Started, Ended] * (len(edges) // 2)
    said = " ".join(action.text for action in actions if isinstance(action, Ended))
    kept = [tuple(map(int, word.split("-"))) for word in said.split() if word != "and"]
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(kept))
    assert all(0 < end - start <= LONGEST_STRETCH + 1 for start, end in kept)
    assert {at for at, frame in enumerate(voiced) if frame} <= {at for start, end in kept for at in range(start, end)}
    abandoned = [action.stretch for action in actions if isinstance(action, Abandon)]
    standing = [action for action in actions if isinstance(action, Stretch) and action not in abandoned]
    assert [(stretch.start, stretch.end) for stretch in standing] == kept


@pytest.mark.parametrize(
    ("first", "rest", "whole"),
    [
        ("What is my dog?", "Called.", "What is my dog called?"),
        ("I need to get a.", "Train ticket.", "I need to get a Train ticket."),
        ("I have a dog.", "He is three.", "I have a dog. He is three."),
        ("", "Hello.", "Hello."),
    ],
)
def test_parts_of_a_turn_are_rejoined(first, rest, whole):
    assert rejoined(first, rest) == whole
