from hypothesis import given
from hypothesis import strategies as st

from llm_adapters.spelling import fold, restore

PLAIN = st.sampled_from(["my", "friend", "is", "in", "Oslo", "41", "£5", "café", "-3°", "o'clock"])
FOREIGN = st.sampled_from(["Zoë", "Łukasz", "Émile", "Þórður", "Nguyễn", "Straße", "Москва", "蜜蜂", "<5", "~20"])
FRAMES = st.sampled_from(["{}", "{},", "{}.", "{}'s", "({})", '"{}"?'])
SENTENCES = st.lists(st.builds(str.format, FRAMES, PLAIN | FOREIGN), max_size=8).map(" ".join)


@given(st.text())
def test_folding_leaves_only_what_the_vocabulary_has(text):
    folded = fold(text)
    assert all(sign in "£€°é" or (sign.isascii() and sign.isprintable()) for sign in folded)
    assert set(folded).isdisjoint("<\\^`{}~")
    assert fold(folded).split() == folded.split()


@given(SENTENCES)
def test_words_come_back_as_they_were(source):
    assert restore(fold(source), source) == source


@given(FOREIGN, FRAMES, FRAMES, st.sampled_from([str, str.lower]))
def test_a_word_comes_back_in_another_sentence(word, said, written, cased):
    assert restore(f"It is {written.format(cased(fold(word)))}", said.format(word)) == f"It is {written.format(word)}"


@given(st.text().map(str.split).map(" ".join), st.lists(PLAIN).map(" ".join))
def test_a_plain_source_changes_nothing(written, source):
    assert (fold(source), restore(written, source)) == (source, written)


def test_typographic_marks_become_plain_ones():
    assert fold("“It’s −5”—or\nless") == '"It\'s -5"-or less'


def test_a_word_that_the_source_also_has_plain_is_left_alone():
    assert restore("You had a meal.", "I had a meal à la carte.") == "You had a meal."
