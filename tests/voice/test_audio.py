from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice.audio import FRAME, AudioFormat, Framer

TONE = (0.5 * np.sin(np.arange(6000) / 5)).astype(np.float32)


@pytest.mark.parametrize("codec", ["pcm", "pcmu", "pcma"])
def test_a_codec_gives_back_what_it_was_given(codec):
    audio_format = AudioFormat(codec, 8000)
    assert np.abs(audio_format.decode(audio_format.encode(TONE)) - TONE).max() < 0.02


@given(st.lists(st.integers(0, 2 * len(TONE))))
def test_frames_do_not_depend_on_where_the_bytes_were_cut(breaks):
    data, framer = AudioFormat().encode(TONE), Framer(AudioFormat())
    cuts = [0, *sorted(breaks), len(data)]
    frames = np.concatenate([framer.frames(data[start:end]) for start, end in pairwise(cuts)])
    whole = Framer(AudioFormat()).frames(data)
    assert frames.shape == whole.shape == (len(whole), FRAME)
    assert np.allclose(frames, whole, atol=1e-4)
