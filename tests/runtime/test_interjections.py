import pytest

from runtime import interjections


@pytest.mark.parametrize("text", ["Mm-hm.", "Uh-huh", "Oh, I see.", "Yeah, okay.", "Got it!", "Wow."])
def test_a_backchannel_means_go_on(text):
    assert interjections.is_backchannel(text)
    assert not interjections.wants_silence(text)


@pytest.mark.parametrize("text", ["Stop.", "Wait, stop!", "Hold on.", "No, be quiet please.", "Okay, that's enough."])
def test_a_call_for_silence(text):
    assert interjections.wants_silence(text)
    assert not interjections.is_backchannel(text)


@pytest.mark.parametrize(
    "text",
    [
        "No.",
        "Yes, delete it.",
        "Scratch that.",
        "Stop recording.",
        "Wait, don't keep that.",
        "Wait, Thursday.",
        "The bus stop moved.",
        "Oh, I see, right, I got it.",
    ],
)
def test_anything_more_is_a_turn_to_be_read(text):
    assert not interjections.is_backchannel(text)
    assert not interjections.wants_silence(text)


@pytest.mark.parametrize(
    ("text", "agrees"), [("Yes.", True), ("Oh, yeah.", True), ("Sure!", True), ("Mm-hm.", False), ("I see.", False)]
)
def test_only_some_backchannels_answer_a_question(text, agrees):
    assert interjections.agrees(text) == agrees
