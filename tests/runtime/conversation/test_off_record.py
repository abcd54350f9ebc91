"""Which speech is off the record, on the virtual clock."""

from dataclasses import replace

import pytest

from runtime import events
from runtime.first.plan import Plan
from tests.runtime.conversation.stage import staged, virtual
from voice.endpoint import Detection

LONG = "One two three four. Five six seven eight. Nine ten eleven twelve. Red green blue pink. Up down left right."


def switch(stage, off_record):
    stage.conversation.configure(replace(stage.conversation.options, off_record=off_record))


def stored(stage):
    return [exchange.said for exchange in stage.memory.exchanges], [line.text for line in stage.memory.lines.values()]


@pytest.mark.parametrize("states", ["off off on", "off on on", "on off on", "on off off"])
@virtual
async def test_an_utterance_is_off_the_record_if_any_part_of_it_is(states):
    first, second, afterwards = (state == "off" for state in states.split())
    async with staged() as stage:
        switch(stage, first)
        await stage.say("My pin")
        switch(stage, second)
        await stage.say("is a secret.")
        await stage.wait(0.2)
        switch(stage, afterwards)
        await stage.wait(4)
    assert stored(stage) == ([], [])
    assert [(event.kept, len(event.item_ids)) for event in stage.of(events.Kept)] == [(False, 2)]


@pytest.mark.parametrize("after", [0.2, 0.6, 2])
@virtual
async def test_what_was_said_before_going_off_the_record_is_kept(after):
    async with staged(LONG) as stage:
        await stage.say("I keep bees.")
        await stage.wait(after)
        switch(stage, True)
        await stage.wait(9)
    assert stored(stage) == (["I keep bees."], ["I keep bees.", LONG])


@virtual
async def test_coming_back_during_a_reply_hides_what_it_answered():
    def first(turn):
        return Plan(LONG if "secret" in turn.text else f"You said: {turn.last_line}", deep="optional", keep=turn.text)

    async with staged(first, deep=[]) as stage:
        switch(stage, True)
        await stage.say("My secret is Ann.")
        await stage.wait(2)
        switch(stage, False)
        await stage.say("What did I just say?")
        await stage.wait(4)
    assert stored(stage) == (["What did I just say?"], ["What did I just say?", "You said:"])
    assert "Ann" not in str(stage.script.prompts[-1])


@virtual
async def test_speech_is_stored_once_its_reply_has_been_heard_and_long_before_it_ends():
    async with staged(LONG) as stage:
        await stage.say("I keep bees.")
        await stage.wait(1.5)
        assert stored(stage) == (["I keep bees."], ["I keep bees."])
    assert stage.times(events.Audio)[0] < stage.times(events.Kept)[0] < stage.times(events.Audio)[0] + 0.3


@virtual
async def test_committed_speech_is_kept_though_the_caller_hangs_up_before_asking_for_a_reply():
    async with staged() as stage:
        stage.conversation.configure(replace(stage.conversation.options, detection=Detection("manual")))
        await stage.say("I keep bees.")
        await stage.conversation.commit_audio()
    assert stored(stage) == (["I keep bees."], ["I keep bees."])
