from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice.pronunciation import spell_out
from voice.speakable import LONGEST_CLAUSE, Clauses, split

CASES = {
    "Dr. Lee is in at 9 a.m. sharp.": ["Dr. Lee is in at 9 a.m. sharp."],
    "It is 3.5 km. Go now! Why not?": ["It is 3.5 km.", "Go now!", "Why not?"],
    "<think>Hmm. Well.</think>It is **very** good 🙂.": ["It is very good."],
    "See [the Mr. Men. Guide](https://example.com/a.b) or https://www.example.org/x?y=1.": [
        "See the Mr. Men. Guide or example.org."
    ],
    "# Plan\n1. Pack `socks`\n- Leave\n```py\nx = 1. Y\n```\nDone.": ["Plan", "Pack socks", "Leave", "Done."],
    "J. K. Rowling wrote it. She is 59. Really.": ["J. K. Rowling wrote it.", "She is 59.", "Really."],
    "—": [],
}


def streamed(pieces):
    cutter = Clauses()
    return [clause for piece in pieces for clause in cutter.feed(piece)] + cutter.finish()


@pytest.mark.parametrize("text", CASES)
def test_only_words_are_spoken_in_whole_sentences(text):
    assert split(text) == streamed(text) == CASES[text]


@given(st.lists(st.sampled_from(sorted(CASES)), max_size=4), st.lists(st.integers(0, 200)))
def test_where_the_tokens_break_makes_no_difference(texts, breaks):
    text = "\n".join(texts)
    cuts = [0, *sorted(breaks), len(text) + 200]
    assert streamed(text[start:end] for start, end in pairwise(cuts)) == split(text)


@given(st.text(st.sampled_from("ab C.,!? \n"), max_size=700), st.booleans())
def test_no_word_is_lost_and_no_clause_is_endless(text, hurry):
    clauses = split(text, hurry)
    assert [*filter(str.isalpha, "".join(clauses))] == [*filter(str.isalpha, text)]
    assert all(len(clause) <= LONGEST_CLAUSE for clause in clauses)


def test_only_the_first_clause_is_hurried():
    assert split("Well, it is old, but good. Yes, it is.", True) == ["Well,", "it is old, but good.", "Yes, it is."]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("$500 in 1920", "500 dollars in 19 20"),
        ("£1.50 or $2.5 million", "1 pound and 50 pence or 2.5 million dollars"),
        ("3.5 km, then 1 kg", "3.5 kilometres, then 1 kilogram"),
        ("10:30, 9:05 or 7:00", "10 30, 9 oh 5 or 7 o'clock"),
        ("at 9 a.m. sharp", "at 9 A-M sharp"),
        ("since 1905, with 1920 chairs", "since 19 oh 5, with 1920 chairs"),
    ],
)
def test_notations_are_read_as_a_person_would(written, spoken):
    assert spell_out(written) == spoken
