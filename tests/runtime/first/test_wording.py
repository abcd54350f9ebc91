"""What code decides in a first response: sums, dates, small wordings, and what a model may not say."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.records import Memory
from runtime.first import check, reckoning, wording


@pytest.mark.parametrize(
    ("mine", "yours"),
    [
        ("I am sure my dog likes me.", "you are sure your dog likes you."),
        ("We were in the US when I was ten.", "you were in the US when you were ten."),
        ("I told you I'm late.", "you told me you're late."),
        ("The flight is at 9 a.m. with Amy.", "the flight is at 9 a.m. with Amy."),
    ],
)
def test_words_are_turned_round(mine, yours):
    assert wording.turned(mine) == yours


@pytest.mark.parametrize(
    ("sum_", "result"),
    [
        ("17 times 23", "391"),
        ("1,250 divided by 4", "312.5"),
        ("15% of 80", "12"),
        ("forty-two minus fifty", "minus 8"),
        ("the square root of 2", "about 1.4142"),
        ("7 / 0", "undefined"),
        ("two hundred plus one", None),
        ("my age plus one", None),
    ],
)
def test_sums(sum_, result):
    assert reckoning.worked_out(sum_) == result


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("tomorrow at nine", date(2027, 3, 11)),
        ("on Monday", date(2027, 3, 15)),
        ("the ninth of February", date(2028, 2, 9)),
        ("31 February", None),
        ("in April", None),
        ("Christmas", date(2027, 12, 25)),
        ("dinner on New Year's Eve.", date(2027, 12, 31)),
        ("the Christmas party", None),
    ],
)
def test_a_named_day_is_the_next_one(text, day):
    assert reckoning.day_named(text, date(2027, 3, 10)) == day


TOLD = ["My bike is red.", "The car needs tyres.", "I don't eat meat."]


@pytest.mark.parametrize(
    "sentence",
    [
        "Your car is red.",
        "You eat meat.",
        "You live in Paris.",
        "I've set a reminder.",
        "I'll remind you tomorrow.",
        "Your alarm has been set.",
        "My dog is called Rex.",
    ],
)
def test_an_invented_claim_is_not_spoken(sentence):
    assert not check.may_say(sentence, TOLD)


@pytest.mark.parametrize(
    "sentence", ["Your bike is red.", "You don't eat meat.", "That sounds fun.", "Do you ride your bike often?"]
)
def test_a_supported_or_harmless_sentence_is_spoken(sentence):
    assert check.may_say(sentence, TOLD)


@pytest.mark.parametrize(
    ("text", "said_at", "added"),
    [
        ("Tomorrow at nine.", datetime(2027, 3, 10, 14, tzinfo=UTC), ""),
        ("Tomorrow at nine.", datetime(2027, 3, 10, 2, tzinfo=UTC), "You told me so yesterday."),
        ("Next week.", datetime(2027, 3, 7, 14, tzinfo=UTC), "You told me so on Sunday."),
        ("Two days ago.", datetime(2026, 5, 4, 14, tzinfo=UTC), "You told me so on May 4, 2026."),
        ("On the 4th of May.", datetime(2027, 3, 7, 14, tzinfo=UTC), ""),
    ],
)
def test_a_relative_date_from_an_earlier_day_is_given_with_that_day(text, said_at, added):
    now = datetime(2027, 3, 10, 12, tzinfo=ZoneInfo("America/New_York"))
    assert wording.dated(text, Memory(1, text, "user", None, said_at), now) == added


def test_a_quotation_is_not_turned_round_and_is_credited_to_whoever_said_it():
    def said(text, role="user", **metadata):
        return Memory(1, text, role, None, datetime.now(UTC), metadata)

    memories = [
        said("I can imagine my balance is -$4."),
        said("I sail.", speaker="Ivo"),
        said("Try Rome.", "assistant"),
    ]
    assert wording.quoted(memories) == (
        "You told me: “I can imagine my balance is -$4.” Ivo said: “I sail.” I said: “Try Rome.”"
    )


@pytest.mark.parametrize(
    ("question", "lead_in"),
    [
        ("How long should I boil an egg?", "How long to boil an egg, let me see."),
        ("Tell me a joke?", "A joke, let me see."),
        ("What is the capital of Peru?", "The capital of Peru, let me see."),
    ],
)
def test_a_general_question_is_taken_up_by_its_subject(question, lead_in):
    assert wording.subject(question) == lead_in


WORDS = "I my we you what is no said forget , . ? - 's dog Max not that um remember A B 3".split()  # noqa: SIM905


@given(st.one_of(st.text(max_size=60), st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)))
def test_any_text_gets_a_sentence_and_no_error(text):
    assert wording.subject(text).endswith(".")
    assert reckoning.worked_out(text) != ""
    assert check.supported(text, [text]) or len(text.split()) > 1
