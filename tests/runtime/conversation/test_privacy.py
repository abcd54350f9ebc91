"""What is kept, erased and said for each reading of a turn, the unsure and the mistaken ones too."""

from datetime import UTC, datetime, timedelta

import pytest

from memory.records import NewMemory
from runtime.first.privacy import MAY_BE_PRIVATE, NOT_KEPT, NOTHING_ERASED, OFF, RECORDING
from runtime.reply import NOT_ERASED
from tests.runtime.conversation.client import USER, read_as, serving

CODE, FORGET, BEES = "My safe code is 48213.", "Forget my safe code.", "I keep bees."
SECRET = "Quietly, my pin is 73925."
SCRATCH, STATUS = "Scratch that.", "Are you recording?"


@pytest.fixture
async def server(tmp_path):
    async with serving(tmp_path) as running:
        running.planner.readings |= {
            SECRET: read_as(tell=0.7, private=0.3),
            SCRATCH: read_as(scratch=1),
            STATUS: read_as(status=1),
        }
        yield running


async def talk(server, *turns):
    """Each is a text, or a text and its reading. Gives the last reply."""
    async with server.call() as client:
        for turn in turns:
            if isinstance(turn, tuple):
                server.planner.readings.update([turn])
            reply = await client.ask(turn[0] if isinstance(turn, tuple) else turn)
    await server.texts()
    return reply


def admits(reply):
    """It says that nothing has gone, or asks again."""
    return "erased nothing" in reply or reply.endswith(("Shall I forget that?", "Shall I go ahead?"))


async def test_a_private_turn_is_kept_nowhere_and_the_next_one_is_kept(server):
    assert await talk(server, (SECRET, read_as(private=0.95, tell=0.05))) == NOT_KEPT
    await talk(server, SECRET, "Say that again.", ("What did I say?", read_as(echo=1)), BEES)
    assert BEES in await server.texts()
    assert b"73925" not in server.on_disk()


@pytest.mark.parametrize("chances", [{"private": 0.2}, {"off": 0.2}, {"private": 0.08, "off": 0.08, "scratch": 0.08}])
async def test_what_may_be_private_is_not_kept_while_it_is_asked_about(server, chances):
    assert await talk(server, (SECRET, read_as(tell=0.7, **chances))) == MAY_BE_PRIVATE
    assert b"73925" not in server.on_disk()


@pytest.mark.parametrize("between", [[], ["Say that again."], [("Well, yes and no.", read_as(yes=0.5, no=0.4))]])
@pytest.mark.parametrize(
    ("answer", "reply", "kept"), [("Yes.", NOT_KEPT, []), ("No.", "All right, I'll keep it.", [SECRET])]
)
async def test_what_may_be_private_is_kept_only_after_a_no(server, between, answer, reply, kept):
    assert await talk(server, SECRET, *between, answer) == reply
    assert await server.texts() == kept
    assert (b"73925" in server.on_disk()) == bool(kept)


@pytest.mark.parametrize(
    "answers",
    [
        [(BEES, read_as(tell=1)), "No."],
        [("No, don't keep it.", read_as(no=0.4, yes=0.35, scratch=0.25))],
        [("Don't.", lambda asked: read_as("okay", chat=0.9) if asked.endswith("?") else read_as(no=0.9))],
    ],
    ids=["a later no", "an unsure no", "a no only without the question"],
)
async def test_no_other_answer_keeps_what_may_be_private(server, answers):
    await talk(server, SECRET, *answers)
    assert b"73925" not in server.on_disk()


async def test_it_says_truly_whether_it_is_recording(server):
    assert await talk(server, STATUS) == RECORDING
    assert await talk(server, "Go off the record.", STATUS) == OFF
    assert await talk(server, ("On the record?", read_as(on=0.5, status=0.4))) == OFF
    assert await talk(server, CODE, "Back on the record.", STATUS) == RECORDING
    assert b"48213" not in server.on_disk()


@pytest.mark.parametrize("act", ["keep", "always", "today", "remind"])
async def test_off_the_record_it_does_not_promise_to_remember(server, act):
    assert "off the record" in await talk(
        server, "Go off the record.", (f"Remember: {CODE}", read_as(CODE, **{act: 1}))
    )
    assert b"48213" not in server.on_disk()


async def test_off_the_record_it_does_not_say_that_it_keeps_things(server):
    assert await talk(server, "Go off the record.", ("Where does this go?", read_as("data", chat=1))) == OFF


async def test_a_no_that_comes_off_the_record_gets_no_promise_to_keep(server):
    async with server.call() as client:
        await client.ask(SECRET)
        await client.switch(True)
        assert "I'll keep it" not in await client.ask("No.")
    assert b"73925" not in server.on_disk()


async def test_a_correction_off_the_record_changes_nothing(server):
    server.planner.readings["No, I said 48214."] = read_as("My safe code is 48214.", misheard=1)
    async with server.call() as client:
        await client.ask(CODE)
        await client.switch(True)
        await client.ask("No, I said 48214.")
    assert await server.texts() == [CODE]


async def test_scratch_that_erases_the_last_line_at_once_and_nothing_else(server):
    assert await talk(server, BEES, CODE, SCRATCH) == "Done. I've forgotten what you just said."
    assert (await server.texts(), await server.lines()) == ([BEES], [BEES, f"Noted: {BEES}"])
    assert b"48213" not in server.on_disk()


async def test_scratch_that_admits_when_it_has_erased_nothing(server):
    await talk(server, CODE)
    assert admits(await talk(server, SCRATCH))
    assert await server.texts() == [CODE]
    async with server.call() as client:
        await client.ask(BEES)
        await server.texts()
        server.failing = True
        assert await client.ask(SCRATCH) == NOT_ERASED
    await server.recover()
    assert await server.texts() == [CODE]


async def test_scratching_a_repeat_asks_before_it_takes_the_older_memory(server):
    await server.memory.store(USER, NewMemory(CODE, said_at=datetime.now(UTC) - timedelta(3)))
    assert admits(await talk(server, CODE, SCRATCH))
    assert await server.texts() == [CODE]


@pytest.mark.parametrize("likeliest", ["scratch", "tell", "private", "off"])
async def test_what_may_take_back_the_last_line_is_asked_about(server, likeliest):
    request = "But that's off the record."
    server.planner.readings[request] = read_as(**{"scratch": 0.4, likeliest: 0.55})
    async with server.call() as client:
        await client.ask(CODE)
        assert admits(await client.ask(request))
        assert await server.texts() == [CODE]
        assert await client.ask("Yes.") == "Done. I've forgotten it."
    assert b"48213" not in server.on_disk()


@pytest.mark.parametrize(
    "answer",
    [
        ("Hmm, let me think.", read_as("okay", chat=1)),
        ("I keep bees.", read_as(tell=1)),
        ("Stop.", read_as(stop=1)),
        ("Maybe.", read_as(yes=0.5, no=0.4)),
        ("Oh, scratch that.", read_as(scratch=0.4, no=0.35)),
        ("Yes, don't keep it.", read_as(private=0.5, yes=0.4)),
        ("Okay then.", lambda asked: read_as("okay", chat=0.9) if asked.endswith("?") else read_as(yes=0.9)),
    ],
    ids=lambda answer: answer[0],
)
async def test_an_answer_that_is_neither_yes_nor_no_erases_nothing_and_says_so(server, answer):
    assert admits(await talk(server, CODE, FORGET, answer))
    assert CODE in await server.texts()


async def test_an_unclear_answer_leaves_the_question_open(server):
    assert await talk(server, CODE, FORGET, ("Forget it.", read_as(forget=1)), "Yes.") == "Done. I've forgotten it."
    assert b"48213" not in server.on_disk()


async def test_taking_back_a_request_to_forget_everything_erases_nothing(server):
    await talk(server, CODE, "Forget everything.", SCRATCH)
    assert await server.texts() == [CODE]


async def test_a_yes_after_the_question_has_passed_erases_nothing_and_says_so(server):
    assert (await talk(server, CODE, FORGET, ("Hmm.", read_as("okay", chat=1)))).startswith(NOTHING_ERASED)
    assert admits(await talk(server, FORGET, "Hmm.", ("Yes, delete it.", read_as(yes=1))))
    assert await server.texts() == [CODE]


@pytest.mark.parametrize("act", ["forget", "wipe"])
async def test_what_may_be_a_request_to_forget_is_not_just_nodded_at(server, act):
    assert admits(await talk(server, ("Lose the bit about Quillrun.", read_as(tell=0.5, **{act: 0.45}))))


async def test_a_yes_that_cuts_in_before_the_question_erases_nothing_and_says_so(server):
    async with server.call() as client:
        await client.ask(CODE)
        await client.type(FORGET, aloud=True)
        await client.until(lambda: client.of("response.output_audio.delta"))
        await client.send("response.cancel")
        assert admits(await client.ask("Yes."))
    assert await server.texts() == [CODE]


async def test_a_request_to_go_off_the_record_is_obeyed_once_it_is_heard_rightly(server):
    again = ("No, I said off the record.", read_as("Go off the record.", misheard=1))
    assert await talk(server, "Go of the wreck cord.", again) == OFF
    await talk(server, CODE)
    assert b"48213" not in server.on_disk()


async def test_a_request_to_forget_is_obeyed_once_it_is_heard_rightly(server):
    again = ("No, I said forget my safe code.", read_as(FORGET, misheard=1))
    assert await talk(server, CODE, "For get mice have cold.", again, "Yes.") == "Done. I've forgotten it."
    assert b"48213" not in server.on_disk()


async def test_a_mishearing_is_erased_and_a_second_thought_is_kept_as_history(server):
    await talk(server, CODE, ("No, I said 48214.", read_as("My safe code is 48214.", misheard=1)))
    assert b"48213" not in server.on_disk()
    await talk(server, "The party is on Monday.", ("No wait, Friday.", read_as("The party is on Friday.", amend=1)))
    told = {
        each.text: bool(each.superseded_by) async for each, _ in server.memory.everything(USER) if each.role == "user"
    }
    assert told == {"My safe code is 48214.": False, "The party is on Monday.": True, "The party is on Friday.": False}


async def test_a_correction_of_a_private_turn_is_private(server):
    await talk(server, (SECRET, read_as(private=1)), ("No, I said 73926.", read_as(misheard=1)))
    assert b"73926" not in server.on_disk()


@pytest.mark.parametrize(
    ("said", "standalone", "is_kept"),
    [
        ("She is a vet.", "My sister is a vet.", True),
        ("She is not a vet.", "My sister is a vet.", False),
        ("She is a vet in Leeds.", "My sister is a vet.", False),
        ("She is a vet.", "My aunt is a vet.", False),
        ("She has 3 cats.", "My sister has cats.", False),
    ],
)
async def test_a_standalone_wording_is_kept_in_place_of_the_words_only_if_it_loses_nothing(
    server, said, standalone, is_kept
):
    await talk(server, ("My sister rang.", read_as(tell=1)), (said, read_as(standalone, tell=1)))
    assert await server.texts() == ["My sister rang.", standalone if is_kept else said]
