"""The small parsers: periods, questions and statements, and the gate."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import gate, periods, sentences

TODAY = date(2026, 3, 11)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2026-03-10", "2026-03-10"),
        ("the day before yesterday", "2026-03-09", "2026-03-09"),
        ("last week", "2026-03-02", "2026-03-08"),
        ("last weekend", "2026-03-07", "2026-03-08"),
        ("last Wednesday", "2026-03-04", "2026-03-04"),
        ("on Monday", "2026-03-09", "2026-03-09"),
        ("two months ago", "2026-01-01", "2026-01-31"),
        ("in the last 3 days", "2026-03-08", "2026-03-11"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("last March", "2025-03-01", "2025-03-31"),
        ("in october", "2025-10-01", "2025-10-31"),
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("on the 4th of July, 2021", "2021-07-04", "2021-07-04"),
        ("on Jan 5", "2026-01-05", "2026-01-05"),
        ("on 2024-02-29", "2024-02-29", "2024-02-29"),
        ("in 2019", "2019-01-01", "2019-12-31"),
    ],
)
def test_periods(text, first, last):
    period = periods.find(f"What did I say {text}?", TODAY)
    assert (str(period.first), str(period.last)) == (first, last)


@pytest.mark.parametrize("text", ["May I ask?", "We march at dawn", "on 31 February 2023", "port 2020"])
def test_other_words_are_no_period(text):
    assert periods.find(text, TODAY) is None


_WORDS = st.sampled_from("last next in on since of 0 31 999 2023 feb May days years ago week sunday few ,".split())  # noqa: SIM905


@given(st.lists(_WORDS, max_size=6).map(" ".join), st.dates(date(1001, 1, 1), date(8999, 1, 1)))
def test_a_period_never_ends_before_it_begins(text, today):
    period = periods.find(text, today)
    assert period is None or period.first <= period.last


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("I keep bees. Is that odd?", "I keep bees."),
        ("My flight is on Friday, what should I pack?", "My flight is on Friday."),
        ("my starter smells odd, is it dead? i call him Gerald", "my starter smells odd. i call him Gerald"),
        ("I use Flask.\n```py\nd['total']\n```\nKeyError: 'total'", "I use Flask."),
        ("Can you remember that my gate code is 4471?", "Can you remember that my gate code is 4471?"),
        ("Will is my brother.", "Will is my brother."),
        ("Dr. Lee is in at 9 a.m. sharp.", "Dr. Lee is in at 9 a.m. sharp."),
        ("um, is my car red", ""),
        ("where's my passport", ""),
        ("Do you remember that I like tea?", ""),
        ("Tell me about my red car.", ""),
        ("Convert 5 miles to km. Name three rivers. Sing me a song. Spell necessary.", ""),
        ("Pretend I live on Mars.", ""),
        ("I wonder if my car is red.", ""),
    ],
)
def test_what_is_stated(text, stated):
    assert sentences.stated(text) == stated


@pytest.mark.parametrize(
    "text", ["", "Uh-huh.", "ok thanks!", "👍", "Cool, thanks a bunch.", "How are you?", "That's really kind of you."]
)
async def test_filler_is_skipped(text):
    assert not (await gate.classify(text, gate.by_embedding)).search


@pytest.mark.parametrize(
    "text", ["who's Max?", "Max?", "41", "I'm diabetic", "No sugar", "Thanks, it was cancer", "right knee", "我养蜜蜂"]
)
async def test_short_content_is_searched(text):
    assert (await gate.classify(text, gate.by_embedding)).search


async def test_the_gate_searches_when_its_classifier_fails_and_spares_it_long_text():
    async def broken(text):
        raise RuntimeError

    failed, long = await gate.classify("that is neat", broken), await gate.classify("neat " * 50, broken)
    assert (failed.search, list(failed.timings)) == (True, ["rule", "classifier"])
    assert (long.search, list(long.timings)) == (True, ["rule"])
