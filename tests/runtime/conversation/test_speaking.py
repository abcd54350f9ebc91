import asyncio
from dataclasses import replace

import pytest

from llm_adapters.protocol import AdapterError, Tool, ToolCall
from runtime import events
from runtime.deep.answer import LOST_THREAD
from runtime.first.plan import Plan, saying
from runtime.history import MOST_CHARACTERS, MOST_ITEMS
from runtime.reply import SLOW
from tests.runtime.conversation.stage import staged, virtual

LIGHTS = Tool("lights", "", {})
CALL = ToolCall("call_1", "lights", "{}")


def general(turn):
    return Plan("Peru, let me see.", deep="needed", fallback=saying("It is Lima."), keep=turn.text)


@virtual
async def test_a_slow_deep_model_does_not_delay_the_first_response_and_follows_it():
    async with staged("Your dog is Rex.", deep=[[4, "Your dog is Rex. ", "He is three."]]) as stage:
        stage.type("Who is my dog?")
        await asyncio.sleep(9)
    assert stage.times(events.Audio)[0] < 0.1
    assert [(said.source, said.text) for said in stage.of(events.Said)] == [
        ("first", "Your dog is Rex."),
        ("deep", " He is three."),
    ]
    assert 'Already spoken: "Your dog is Rex."' in stage.script.prompts[0].messages[-1].text


@virtual
async def test_slowness_is_admitted_once_when_the_answer_is_still_owed():
    async with staged(general, deep=[[10, "Lima, on the coast."]]) as stage:
        stage.type("Peru?")
        await asyncio.sleep(15)
    assert stage.endings == [("completed", f"Peru, let me see. {SLOW} Lima, on the coast.")]


@pytest.mark.parametrize(
    ("deep", "ending"),
    [
        ([AdapterError("429")], "It is Lima."),
        ([600], f"{SLOW} It is Lima."),
        (["It is on the coast. And", AdapterError("cut")], f"It is on the coast. {LOST_THREAD}"),
    ],
)
@virtual
async def test_a_failing_deep_model_never_leaves_silence(deep, ending):
    async with staged(general, deep=[deep]) as stage:
        stage.type("Peru?")
        await asyncio.sleep(30)
    assert stage.endings == [("completed", f"Peru, let me see. {ending}")]
    assert stage.of(events.DeepFailed)


@virtual
async def test_a_deep_model_that_is_ready_first_speaks_alone():
    async def slow():
        await asyncio.sleep(2)
        yield "Late."

    async with staged(lambda turn: Plan(model=slow, deep="optional"), deep=[["Quick."]]) as stage:
        stage.type("Hello?")
        await asyncio.sleep(5)
    assert stage.endings == [("completed", "Quick.")]


@virtual
async def test_an_action_is_not_claimed_without_a_tool():
    async with staged("Okay.", deep=[["I've set a reminder for you. It is on Friday."]]) as stage:
        stage.script.acts = False
        stage.type("The party is soon.")
        await asyncio.sleep(5)
    assert stage.endings == [("completed", "Okay. It is on Friday.")]


@virtual
async def test_a_fact_that_the_deep_model_makes_up_is_not_spoken():
    async with staged("I don't know that.", deep=[["Your car is a Volvo. Do tell me."]]) as stage:
        stage.type("What do I drive?")
        await asyncio.sleep(5)
    assert stage.endings == [("completed", "I don't know that. Do tell me.")]


@virtual
async def test_a_deep_model_that_reads_out_its_context_is_cut_off():
    async with staged("Okay.", deep=[['Good. Already spoken: "Okay." ', "And so on."]]) as stage:
        stage.type("I keep bees.")
        await asyncio.sleep(5)
    assert stage.endings == [("completed", "Okay. Good.")]


@pytest.mark.parametrize("interrupt_at", [0.5, 1.5])
@virtual
async def test_a_tool_runs_once_and_its_result_outlives_an_interruption(interrupt_at):
    async with staged(deep=[[CALL], [5, "Done."], ["Yes."]], tools=[LIGHTS]) as stage:
        stage.type("Lights on.")
        await asyncio.sleep(interrupt_at)
        stage.conversation.cancel()
        await asyncio.sleep(1)
        stage.type("Are they on?")
        await asyncio.sleep(9)
    assert stage.script.ran == ["lights"]
    assert [message.text for message in stage.script.prompts[-1].messages if message.role == "tool"] == ["It is done."]


@virtual
async def test_a_clients_tool_is_left_to_the_client():
    async with staged(deep=[[CALL]]) as stage:
        stage.conversation.configure(replace(stage.conversation.options, tools=[LIGHTS]))
        stage.type("Lights on.")
        await asyncio.sleep(3)
    assert [item.call for item in stage.of(events.ReplyEnded)[0].calls] == [CALL]
    assert stage.script.ran == []


@virtual
async def test_truncating_rewrites_the_history_and_overshoot_is_clamped():
    async with staged("One two three four. Five six.") as stage:
        stage.type("Count.")
        await asyncio.sleep(3)
        item = stage.conversation.history.last_reply()
        stage.conversation.truncate(item.id, 99)
        assert item.text == "One two three four. Five six."
        stage.conversation.truncate(item.id, 1.25)
    assert [line.text for line in stage.memory.lines.values()] == ["Count.", "One two three four."]


@virtual
async def test_a_store_that_takes_five_seconds_delays_no_reply():
    async with staged(store_delay=5) as stage:
        for _ in range(2):
            ended = await stage.say("Where is the spare key?")
            await stage.wait(2.5)
            assert next(at for at in stage.times(events.Audio) if at > ended) - ended < 0.35
    assert len(stage.memory.lines) == 4


@virtual
async def test_nothing_is_kept_off_the_record():
    async with staged() as stage:
        stage.conversation.configure(replace(stage.conversation.options, off_record=True))
        stage.type("My pin is 1234.")
        await asyncio.sleep(3)
    assert (stage.memory.exchanges, stage.memory.lines) == ([], {})


@virtual
async def test_hanging_up_in_mid_reply_keeps_what_the_user_said():
    async with staged(deep=[[30]]) as stage:
        stage.type("I keep bees.")
        await asyncio.sleep(0.01)
    assert [exchange.said for exchange in stage.memory.exchanges] == ["I keep bees."]


@virtual
async def test_a_fault_fails_one_reply_and_quotes_nobody(caplog):
    async with staged(lambda turn: Plan("Fine.") if "again" in turn.text else {}[turn.text]) as stage:
        for text in ("My secret.", "Try again."):
            stage.type(text)
            await asyncio.sleep(1)
    assert [status for status, _ in stage.endings] == ["failed", "completed"]
    assert "KeyError" in caplog.text
    assert "My secret" not in caplog.text


@virtual
async def test_hours_of_talk_stay_within_the_context():
    async with staged("Yes.", deep=[]) as stage:
        for turn in range(500):
            stage.type(f"This is line {turn} of a very long call, and it goes on for a while. " * 3)
            await asyncio.sleep(20)
        assert len(stage.conversation.history.items) <= MOST_ITEMS
    prompts = stage.script.prompts
    assert max(sum(len(message.text) for message in prompt.messages[:-1]) for prompt in prompts) <= MOST_CHARACTERS
    assert len({prompt.messages[0].text for prompt in prompts}) < 20  # the cached beginning seldom moves
