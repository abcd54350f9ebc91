import asyncio
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime import events
from runtime.call import Caller, Refused
from runtime.conversation import converse
from runtime.first.plan import Plan
from tests.runtime.conversation.stage import NOISE, staged, virtual
from voice.endpoint import Detection

QUESTION = "Where is the spare key?"
LONG = "One two three four. Five six seven eight. Nine ten eleven twelve. Red green blue pink. Up down left right."


@virtual
async def test_a_finished_question_is_answered_at_once_and_traced():
    async with staged() as stage:
        ended = await stage.say(QUESTION)
        await stage.wait(3)
    assert stage.times(events.Audio)[0] - ended < 0.35
    assert stage.history == [QUESTION, "Here is the answer."]
    [traced] = stage.of(events.Traced)
    assert {"stt", "end_of_turn", "first_response", "tts", "first_audio", "capture"} == {
        span.stage for span in traced.trace.spans
    }


@virtual
async def test_a_very_short_yes_is_answered():
    async with staged(lambda turn: Plan("Is it Friday?", keep=turn.text, answers=turn.last_reply)) as stage:
        stage.type("Guess the day.")
        await stage.wait(1.2)
        await stage.say("Yes.", word_s=0.14)
        await stage.wait(3)
    assert [(exchange.asked, exchange.said) for exchange in stage.memory.exchanges][-1] == ("Is it Friday?", "Yes.")


@pytest.mark.parametrize("sound", ["Mm-hm.", NOISE, "Five six seven"])
@virtual
async def test_a_backchannel_a_noise_or_an_echo_does_not_stop_the_reply(sound):
    async with staged(LONG) as stage:
        stage.type(QUESTION)
        await stage.wait(2.2)
        await stage.say(sound, word_s=0.2)
        await stage.wait(8)
    assert stage.endings == [("completed", LONG)]
    assert not stage.of(events.SpeechStarted)


@virtual
async def test_an_echo_just_after_the_reply_is_not_answered():
    async with staged() as stage:
        stage.type(QUESTION)
        await stage.wait(1.4)
        await stage.say("the answer.")
        await stage.wait(4)
    assert len(stage.endings) == 1


@virtual
async def test_wait_stop_silences_the_reply_and_only_what_was_heard_is_kept():
    async with staged(LONG, deep=[[30, "More."]]) as stage:
        stage.type(QUESTION)
        await stage.wait(1.2)
        began = await stage.say("Wait, stop.") - 0.6
        await stage.wait(4)
        assert stage.script.streams == 0
    assert stage.times(events.Audio)[-1] - began < 0.12
    assert stage.endings == [("cancelled", "One two three four.")]
    assert stage.history == [QUESTION, "One two three four.", "Wait, stop."]
    assert stage.memory.exchanges[0].reply == "One two three four."
    assert stage.times(events.SpeechStarted)[0] <= stage.times(events.ReplyEnded)[0]


@virtual
async def test_a_new_question_replaces_a_long_reply():
    async with staged(lambda turn: Plan(LONG if "key" in turn.text else "It is noon.")) as stage:
        stage.type(QUESTION)
        await stage.wait(2)
        ended = await stage.say("What is the hour now?")
        await stage.wait(8)
    assert [status for status, _ in stage.endings] == ["cancelled", "completed"]
    assert [said.text for at, said in stage.log if isinstance(said, events.Said) and at > ended - 1.4] == [
        "It is noon."
    ]


@virtual
async def test_a_cough_before_the_reply_does_not_lose_it():
    async with staged() as stage:
        await stage.say(QUESTION)
        await stage.wait(0.12)
        await stage.say(NOISE)
        await stage.wait(4)
    assert stage.endings == [("completed", "Here is the answer.")]


@virtual
async def test_three_pauses_make_one_turn_and_one_deep_request():
    async with staged(deep=[["Fine."]]) as stage:
        for part in ("I need to get a", "train ticket to", "Leeds, um,", "for Monday morning."):
            await stage.say(part)
            await stage.wait(1)
        await stage.wait(4)
    assert stage.history[0] == "I need to get a train ticket to Leeds, um, for Monday morning."
    assert len(stage.script.prompts) == len(stage.endings) == len(stage.memory.exchanges) == 1


@virtual
async def test_going_on_just_after_the_commit_withdraws_the_reply():
    async with staged(lambda turn: Plan(f"About {turn.text}", keep=turn.text)) as stage:
        await stage.say("Where is my key?")
        await stage.wait(0.22)
        await stage.say("to the garden shed.")
        await stage.wait(6)
    assert stage.endings == [("cancelled", ""), ("completed", "About Where is my key to the garden shed?")]
    assert [exchange.said for exchange in stage.memory.exchanges] == ["Where is my key to the garden shed?"]


@virtual
async def test_a_timer_ends_the_turn_when_frames_stop_in_mid_word():
    async with staged() as stage:
        await stage.say("I was just going to sa")
        await asyncio.sleep(5)
    assert stage.history == ["I was just going to sa", "Here is the answer."]


@virtual
async def test_the_reply_to_a_monologue_is_as_quick_as_any():
    async with staged() as stage:
        for _ in range(50):
            await stage.say("we walked on for miles and then,")
            await stage.wait(0.3)
        ended = await stage.say(QUESTION)
        await stage.wait(3)
    assert stage.history[0] == "we walked on for miles and then, " * 50 + QUESTION
    assert stage.times(events.Audio)[0] - ended < 0.35


@virtual
async def test_push_to_talk_waits_for_the_commit_and_the_request():
    async with staged() as stage:
        stage.conversation.configure(replace(stage.conversation.options, detection=Detection("manual")))
        await stage.say(QUESTION)
        await stage.wait(5)
        await stage.conversation.commit_audio()
        assert (stage.history, stage.of(events.ReplyStarted), stage.of(events.SpeechStarted)) == ([QUESTION], [], [])
        stage.conversation.respond()
        await stage.wait(2)
    assert stage.endings == [("completed", "Here is the answer.")]


@virtual
async def test_a_caller_past_capacity_is_refused():
    async with staged(max_callers=1) as stage:
        with pytest.raises(Refused, match="limit of 1"):
            async with converse(stage.services, Caller(), print):
                pass


ACTS = st.one_of(
    st.sampled_from([QUESTION, "Mm-hm.", NOISE, "Wait, stop.", "I need a", "It is a fine day."]),
    st.sampled_from([0.1, 0.3, 1.0, 3.0]),
    st.sampled_from(["type", "cancel", "commit", "clear"]).map(str.encode),
)


@settings(max_examples=40)
@given(st.lists(ACTS, max_size=10))
@virtual
async def test_whatever_a_caller_does_every_reply_ends_and_nothing_leaks(acts):
    async with staged(deep=[[0.5, "More to say. ", 0.5, "And more."]] * 9) as stage:
        conversation = stage.conversation
        for act in acts:
            if isinstance(act, float):
                await stage.wait(act)
            elif isinstance(act, str):
                await stage.say(act)
            elif act == b"commit":
                await conversation.commit_audio()
            elif act == b"clear":
                conversation.clear_audio()
            elif act == b"cancel" and conversation.reply:
                conversation.cancel()
            elif act == b"type" and not conversation.reply:
                stage.type("Hello?")
        await stage.wait(10)
        assert conversation.reply is None
    order = [type(event) for event in stage.of(events.ReplyStarted | events.ReplyEnded)]
    assert order == [events.ReplyStarted, events.ReplyEnded] * (len(order) // 2)
    assert "failed" not in dict(stage.endings)
