"""What code does with a model's words, whatever they are. No model runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_adapters.trained import Written
from memory.language import answering, jobs, stating
from memory.language.grounding import grounded, signed
from memory.language.passages import passages
from memory.language.reading import PRIVACY, Act, parse

NAMES = st.sampled_from(["Ines", "Biscuit", "Oslo", "Zoë", "Émile", "Tomas", "Alder"])
NUMBERS = st.integers(2, 10**6)
ACTS = st.sampled_from(Act)
WORDS = st.sampled_from(["my", "dog", "is", "Ines", "41", "-5", "10:30", "two", "=", "+:", ":", "|", "tell", "ask"])
TEXTS = st.lists(WORDS, max_size=8).map(" ".join) | st.text(max_size=40)


def opening(text, **chances):
    return Written(text, dict.fromkeys(Act, 0.0) | chances, 1.0)


class Writing:
    """In place of a model that writes just this."""

    def __init__(self, text="", **chances):
        self.text, self.chances = text, chances

    async def write(self, prompts, _most_tokens, labels=(), **_):
        return [Written(self.text, dict.fromkeys(labels, 0.0) | self.chances, 1.0) for _ in prompts]


@given(TEXTS, TEXTS)
def test_the_sources_own_words_are_grounded(text, more):
    assert grounded(text, f"{text} and {more}")


@given(NAMES, NAMES, NUMBERS, NUMBERS)
def test_a_name_or_number_must_be_in_the_source(name, written_name, number, written_number):
    written = f"Your friend {written_name} owes you {written_number:,}."
    assert grounded(written, f"{name.lower()} owes me {number}") == ((name, number) == (written_name, written_number))
    assert grounded(f"{name} owes you {number:,}.", f"{name.lower()} owes me {number}")


@pytest.mark.parametrize(
    ("written", "source", "passes"),
    [
        ("Your locker is 41.", "my locker is forty-one", True),
        ("Twelve.", "I have 12 hens", True),
        ("The red one.", "I chose red", True),
        ("Your locker is 14.", "my locker is forty-one", False),
        ("Your code is 447.", "my code is 4471", False),
        ("You take 25 mg.", "I take 2.5 mg", False),
        ("At 10:30.", "at 10 on the 30th", False),
        ("Paris.", "I live in a flat", False),
    ],
)
def test_what_counts_as_the_same_value(written, source, passes):
    assert grounded(written, source) == passes


@given(st.sampled_from(["-", "−", "minus "]), st.sampled_from(["", "$", "£"]), NUMBERS)
def test_an_amount_has_its_sign_once_and_gains_none(sign, currency, number):
    amount = f"{currency}{number}.50"
    for written in (amount, sign + amount):
        assert signed(f"It is {written}.", f"My balance is {sign}{amount}.") == f"It is {sign}{amount}."
    for source in (f"My balance is {amount}.", f"It is 1-{amount}.", f"It went from {sign}{amount} to {amount}."):
        assert signed(f"It is {amount}.", source) == f"It is {amount}."


@pytest.mark.parametrize(
    ("source", "written", "mended"),
    [
        ("The fridge is at -4 and the freezer at -18.", "4 and 18.", "-4 and -18."),
        ("It was -5 at 15:00.", "5 degrees.", "-5 degrees."),
        ("My balance is -$42.50.", "42.50 dollars.", "-42.50 dollars."),
    ],
)
def test_a_lost_sign_is_put_back(source, written, mended):
    assert signed(written, source) == mended


@given(ACTS, TEXTS, TEXTS, TEXTS)
def test_whatever_is_written_reads_as_the_likeliest_act_and_invents_nothing(act, text, turn, context):
    reading = parse(opening(text, **{act: 0.6}), turn, context)
    assert reading.act is act
    assert act is Act.TELL or not reading.reaction
    for part in (reading.wording, reading.reaction) if act is not Act.MISHEARD else ():
        assert grounded(part, f"{turn} {context}", first_word=False)


@given(ACTS, st.booleans(), NAMES, st.booleans())
def test_a_reading_comes_back_as_training_wrote_it(act, states, name, worded):
    wording, reaction = f"I meet {name} at 10:30." * worded, "At 10:30, got it." * (act is Act.TELL)
    text = act + jobs.ALSO_STATES * states
    text += f"{jobs.WORDING} {wording}" * worded + f"{jobs.REACTION} {reaction}" * bool(reaction)
    reading = parse(opening(text, **{act: 1.0}), "We meet at 10:30.", f"{name} is coming.")
    assert (reading.wording, reading.states, reading.reaction) == (wording, states, reaction)


def test_an_invented_wording_or_reaction_is_dropped_but_a_spelt_name_is_no_invention():
    reading = parse(opening("tell: My gate code is 4417. = 4417, got it.", tell=1.0), "It's 4471.", "")
    assert (reading.act, reading.wording, reading.reaction) == (Act.TELL, "", "")
    for turn, wording in (("No, B-I-R-C-H.", "I work at Birch."), ("No, the other one.", "")):
        assert parse(opening("misheard: I work at Birch.", misheard=1.0), turn, "I work at Burch.").wording == wording


@given(st.sampled_from(PRIVACY), st.floats(0.2, 1))
def test_a_fair_chance_of_a_request_for_privacy_counts_though_another_act_is_likelier(act, chance):
    assert parse(opening("tell", tell=1 - chance, **{act: chance}), "", "").privacy is act
    assert parse(opening("tell", tell=0.99, **{act: 0.01}), "", "").privacy is None


async def test_a_fact_that_is_invented_cut_short_or_doubled_is_refused():
    model = Writing("Your dog is Biscuit. | Your cat is Tom. | Your dog is 9. | Your dog is Biscuit. | Your dog is")
    assert await stating.draw(model, ["My dog is Biscuit."], False) == [["Your dog is Biscuit."]]
    assert await stating.draw(Writing(jobs.NOTHING), ["What a day."], False) == [[]]


@pytest.mark.parametrize(
    ("chances", "relation"),
    [
        ({"replaces": 0.6, "ends": 0.39}, "replaces"),
        ({"ends": 0.99}, "ends"),
        ({"repeats": 0.99}, "repeats"),
        ({"replaces": 0.6, "both": 0.4}, "may replace"),
        ({"replaces": 0.1, "repeats": 0.45, "both": 0.45}, None),
    ],
)
async def test_only_a_sure_change_hides_a_fact(chances, relation):
    assert await stating.relate(Writing(**chances), [("Before.", "Later.")], False) == [relation]


@pytest.mark.parametrize(
    ("model", "found", "answer"),
    [
        (Writing("Biscuit."), ["My dog is Biscuit."], answering.Answer("Biscuit.")),
        (Writing("Rex."), ["My dog is Biscuit."], answering.Answer()),
        (Writing("Yes."), [], answering.Answer()),
        (Writing("none what your dog is called"), [], answering.Answer(unknown="what your dog is called")),
        (Writing("none what Rex is called"), [], answering.Answer()),
    ],
)
async def test_an_answer_needs_words_that_bear_it_out(model, found, answer):
    assert await answering.answer(model, "What is my dog called?", found) == answer


@given(TEXTS, TEXTS)
def test_a_users_words_cannot_add_a_part_to_a_prompt(question, passage):
    assert jobs.answer(question, [f"x{passage}"]).count("|") == 1


@given(st.lists(WORDS | st.just("And so on and so forth.\n"), max_size=300).map(" ".join))
def test_passages_lose_nothing(text):
    assert "".join("".join(passages(text)).split()) == "".join(text.split())
