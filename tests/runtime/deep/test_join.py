import pytest

from runtime.deep.join import Join

GIVEN = (
    "My dog is called Biscuit. He is three. I renamed him Bandit. My sister Femke is thirty-four. My flight is on"
    ' Tuesday at 14:30. Yoga is at six, on the third of May. [Sat 2027-01-02; "tomorrow" was 2027-01-03] 2027-13-45'
)


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("Your dog is called Biscuit.", ""),
        ("Your dog's name is Biscuit!", ""),
        ("My dog is called Biscuit, and he is three.", ""),
        ("I don't know that.", ""),
        ("I'm sorry, but I don't know your blood type.", ""),
        ("I'm sorry, but I don't have any information about your dog.", ""),
        ("I don't know how old your dog is.", "I don't know how old your dog is."),
        ("The bins go out on Monday.", ""),
        ("Your dog is called Biscuit, and he is three.", "And he is three."),
        ("He is three.", "He is three."),
        ("Sorry, actually he is called Bandit.", "Sorry, actually he is called Bandit."),
        ("Your dog is not called Biscuit.", "Sorry, actually: Your dog is not called Biscuit."),
    ],
)
def test_it_adds_or_corrects_but_does_not_repeat(sentence, kept):
    join = Join(
        "Who is my dog? How old?", "Your dog is called Biscuit.", True, True, earlier=["The bins go out on Monday."]
    )
    assert join.news(sentence, GIVEN) == kept
    assert join.news(sentence, GIVEN) == ""


def test_it_does_not_spell_out_a_short_answer():
    assert Join("Where does my aunt live?", "In Oslo.", True, True).news("Your aunt lives in Oslo.", "Oslo") == ""


@pytest.mark.parametrize(
    ("sentence", "corrects"),
    [("Your car is a green Skoda.", False), ("You drive a blue Skoda.", True), ("You drive a green van.", True)],
)
def test_other_words_are_no_correction_but_another_value_is(sentence, corrects):
    join = Join("What do I drive?", "You drive a green Skoda.", True, True)
    assert join.news(sentence, f"{sentence} Skoda").startswith("Sorry, actually") == corrects


def test_a_correction_needs_a_source():
    join = Join("When is it?", "The marathon is in April.", True, True)
    assert join.news("The marathon is not on April 2nd.", "The marathon is in April.") == ""


@pytest.mark.parametrize(
    ("sentence", "invented"),
    [
        ("Your car is a red Toyota.", True),
        ("Your sister is 29.", True),
        ("You live in Leeds.", True),
        ("Your sister is called Femke.", False),
        ("Your sister is 34.", False),
        ("Your flight is in five days, on Tuesday.", False),
        ("Your flight is on Tuesday, January 5th, at half past two.", False),
        ("Your flight is at 2:30 pm.", False),
        ("Your yoga is on May 3rd at 6pm.", False),
        ("Your exam is on Sunday.", False),
        ("You told me that on 2 January.", False),
        ("Your birthday is on March 5th.", True),
        ("Your yoga is on May 4th.", True),
        ("Your flight is on Wednesday.", True),
        ("Your flight is on Tuesday at 9 am.", True),
        ("Your flight is at 2:45.", True),
        ("If you like Rome, you could try Naples.", False),
        ("Lima is the capital of Peru.", False),
    ],
)
def test_it_gives_the_user_no_value_that_it_was_not_given(sentence, invented):
    assert Join("", "Let me check.", False, personal=True).news(sentence, GIVEN) == ("" if invented else sentence)
    assert Join("", "Let me see.", False, personal=False).news(sentence, GIVEN) == sentence
