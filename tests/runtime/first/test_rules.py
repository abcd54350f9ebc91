from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.first import check, corrections, grammar, people, phrases, reckoning, wording


def corrected(previous, text):
    return (correction := corrections.find(text)) and correction.of(previous)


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
    ("question", "admission"),
    [
        ("What is my brother's name?", "I don't know your brother's name."),
        ("How old is my cat?", "I don't know how old your cat is."),
        ("What is my father allergic to?", "I don't know what your father is allergic to."),
        ("Where does my mother live?", "I don't know where your mother lives."),
        ("Which gym do I go to?", "I don't know which gym you go to."),
        ("Do I like olives?", "I don't know if you like olives."),
        ("What does my son study?", "I don't know what your son studies."),
        ("Why did Sam leave?", "I don't know that."),
    ],
)
def test_what_is_not_known_is_named(question, admission):
    assert grammar.not_knowing(question) == admission


@pytest.mark.parametrize(
    ("question", "value", "fact"),
    [
        ("What is my cat called?", "Miso", "My cat is called Miso."),
        ("Where do I work?", "Birch", "I work at Birch."),
        ("Where does my dad live?", "in Cork", "My dad lives in Cork."),
        ("Do I have any pets?", "two cats", "I have two cats."),
        ("Do I have any pets?", "Salt and Pepper", ""),
        ("Why did Sam leave?", "money", ""),
    ],
)
def test_a_question_and_its_answer_make_a_fact(question, value, fact):
    assert grammar.answered(question, value) == fact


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
        "How is your wife?",
        "She is a teacher.",
        "The car is blue.",
        "Ah, the car is blue.",
        "What's the weather like?",
        "Say hello to Maria!",
        "I've set a reminder.",
        "I'll remind you tomorrow.",
        "Your alarm has been set.",
        "My dog is called Rex.",
    ],
)
def test_an_invented_claim_is_not_spoken(sentence):
    assert not check.may_say(sentence, TOLD, personal=True)


@pytest.mark.parametrize(
    "sentence", ["Your bike is red.", "You don't eat meat.", "That sounds fun.", "Do you ride your bike often?"]
)
def test_a_supported_or_harmless_sentence_is_spoken(sentence):
    assert check.may_say(sentence, TOLD, personal=True)


@pytest.mark.parametrize(
    ("previous", "text", "meant"),
    [
        ("I work at Perch Robotics.", "No, I said Birch.", "I work at Birch Robotics."),
        ("My sister is called Sean.", "It's spelled S-I-A-N.", "My sister is called Sian."),
        ("My sister is called Ingrid.", "No, I said Astrid.", "My sister is called Astrid."),
        ("The party is on Monday.", "Sorry, I meant Saturday.", "The party is on Saturday."),
        ("My locker is 14.", "No, I said 40, not 14.", "My locker is 40."),
        ("What is my dock called?", "I said dog.", "What is my dog called?"),
        ("I like tea.", "I said goodbye to my aunt at the station.", None),
        ("I like tea.", "No.", None),
        ("The plumber comes on Monday at nine.", "No wait, Tuesday.", "The plumber comes on Tuesday at nine."),
        ("She lives in York.", "Sorry, it's actually Leeds, not York.", "She lives in Leeds."),
        ("I swim on Monday and run on Friday.", "No, Tuesday.", ""),
        ("The gig is on the 4th at eight.", "No, the 5th.", "The gig is on the 5th at eight."),
        ("My key is in the hall.", "No, the kitchen, not the hall.", "My key is in the kitchen."),
        ("My van is red.", "No, thanks.", None),
        ("My van is red.", "Blue.", None),
    ],
)
def test_corrections(previous, text, meant):
    assert corrected(previous, text) == meant


def test_a_fact_about_one_person_does_not_answer_for_another():
    assert people.aligned("What is my father allergic to?", "My sister is allergic to nuts.") is None
    assert people.aligned("When is my birthday?", "My mum's birthday is in May.") is None
    assert people.aligned("Where do I live?", "My in-laws live in Cork.") is None
    assert people.aligned("How old is my daughter?", "Ada is nine.", ["My daughter Ada swims."]) == "How old is Ada?"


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


@given(*[st.one_of(st.text(max_size=60), st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join))] * 2)
def test_any_text_gets_a_sentence_and_no_error(text, other):
    question = wording.bare_question(text)
    assert grammar.not_knowing(question).startswith("I don't know")
    assert wording.subject(question).endswith(".")
    assert corrected(other, text) != ""
    assert reckoning.worked_out(text) != ""
    assert phrases.question_answered(other, text) in other
    assert check.supported(text, [text]) or len(text.split()) > 1
