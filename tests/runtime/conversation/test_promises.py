"""What is kept and what is gone, in the real store, however a turn ends."""

import json

import pytest

from llm_adapters.protocol import ToolCall
from memory.records import NewMemory, StoreError
from runtime.first.plan import NO_MEMORY, Plan
from runtime.reply import NOT_ERASED
from tests.runtime.conversation.client import USER, read_as, serving

CODE, FORGET = "My safe code is 48213.", "Forget my safe code."
ENDLESS = "This goes on for a long time. " * 40


@pytest.fixture
async def server(tmp_path):
    async with serving(tmp_path) as running:
        running.planner.readings["Forget about Quillrun."] = read_as("Quillrun", forget=1)
        running.planner.readings["Forget about my dog."] = read_as("dog", forget=1)
        yield running


def sent(prompt):
    return " ".join([prompt.system, *(message.text for message in prompt.messages)])


async def test_a_fact_is_on_disk_while_its_reply_still_plays_and_going_off_the_record_does_not_drop_it(server):
    server.planner.plans[CODE] = Plan(ENDLESS, keep=CODE)
    async with server.call() as client:
        item_id = await client.type(CODE, aloud=True)
        await client.switch(True)
        await client.until(lambda: item_id in client.kept)
        assert (client.kept[item_id], client.of("response.done")) == (True, [])
        assert (await server.texts(), await server.lines()) == ([CODE], [CODE])
        kinds = [event["type"] for event in client.events]
        assert kinds.index("response.output_audio.delta") < kinds.index("clarion.kept")


async def test_the_confirmation_counts_what_goes_and_the_request_leaves_no_words(server):
    fact = "Quillrun is my therapist."
    server.planner.plans = {
        fact: Plan("Therapy takes courage.", keep=fact),
        "What do you know about Quillrun?": lambda turn: Plan("A therapist.", used=(turn.last_kept().id,)),
    }
    async with server.call() as client:
        for text in ("I keep bees.", fact, "What do you know about Quillrun?"):
            await client.ask(text)
        question = await client.ask("Forget about Quillrun.")
        assert question == f"You told me: “{fact}” In all, 2 memories would go. Shall I forget those?"
        assert await client.ask("Say that again.") == question
        assert await client.ask("Yes.") == "Done. I've forgotten it."
        assert b"quillrun" not in server.on_disk()
    assert [len(event["ids"]) for event in client.of("clarion.forgotten")] == [2]
    assert (await server.texts(), await server.lines()) == (["I keep bees."], ["I keep bees.", "Noted: I keep bees."])


async def test_a_restated_line_and_its_echoes_go_with_its_memory(server):
    server.planner.plans = {
        "She is called Quillkip.": Plan("Lovely.", keep="My dog is called Quillkip."),
        "Come again, please?": lambda turn: Plan(f"You said: {turn.last_line}"),
    }
    async with server.call() as client:
        for text in (*server.planner.plans, "Say that again.", "Forget about my dog.", "Yes."):
            await client.ask(text)
    assert b"quillkip" not in server.on_disk()


@pytest.mark.parametrize("then", ["hang up", "cancel", "go on"])
async def test_a_confirmed_erasure_finishes(server, then):
    async with server.call() as client:
        await client.ask(CODE)
        await client.ask(FORGET)
        await client.type("Yes.")
        if then != "hang up":
            await client.send("response.cancel")
        if then == "go on":
            await client.ask("I keep bees.")
            assert "48213" not in str(server.planner.turns[-1].history)
    assert b"48213" not in server.on_disk()
    assert await server.texts() == ["I keep bees."] * (then == "go on")


@pytest.mark.parametrize("saved", [True, False])
async def test_an_erasure_waits_for_a_failing_store_and_loses_nothing_else(server, saved):
    async with server.call() as client:
        server.failing = not saved
        await client.ask(CODE)
        await server.texts()
        server.failing = True
        for text in ("I keep bees.", "My bike is green."):
            await client.ask(text)
        assert "48213.” That's 1 memory." in await client.ask(FORGET)
        assert await client.ask("Yes.") == NOT_ERASED
    await server.recover()
    assert await server.texts() == ["I keep bees.", "My bike is green."]
    assert b"48213" not in server.on_disk()


async def test_a_request_to_forget_is_not_kept_when_the_store_cannot_be_read(server, monkeypatch):
    async def unreachable(*_):
        raise StoreError("It is down.")

    monkeypatch.setattr(server.memory, "erasure_of", unreachable)
    async with server.call() as client:
        assert await client.ask("Forget about Quillrun.") == NO_MEMORY
    assert b"quillrun" not in server.on_disk()


@pytest.mark.parametrize("given_by", ["key facts", "history", "tool"])
async def test_a_deep_reply_goes_with_what_it_was_given_and_drew_on(tmp_path, given_by):
    calls = [[ToolCall("1", "memory_recall", json.dumps({"query": "safe code"}))]] * (given_by == "tool")
    async with serving(tmp_path, deep=[*calls, ["Never tell burglars about 48213."], ["Paris is lovely."]]) as server:
        server.planner.plans = {text: Plan(deep="needed", keep=text) for text in ("Any advice?", "Where next?")}
        server.planner.plans[CODE] = Plan("Okay.", keep=CODE)
        async with server.call() as client:
            if given_by == "history":
                await client.ask(CODE)
            else:
                await server.memory.store(USER, NewMemory(CODE, "document" if calls else "user"))
            assert "48213" in await client.ask("Any advice?")
            await client.ask("Where next?")
        meant = await server.memory.matching(USER, "safe code", guess=False)
        await server.memory.forget(USER, [memory.id for memory in meant])
        assert b"48213" not in server.on_disk()
        assert await server.lines() == ["Any advice?", "Where next?", "Paris is lovely."]
        assert "Any advice?" not in server.planner.prompts[0].system


async def test_a_request_that_only_the_deep_model_understands_is_taken_back(tmp_path):
    call = ToolCall("1", "memory_forget", json.dumps({"query": "Quillrun"}))
    async with serving(tmp_path, deep=[[1, call]]) as server:
        await server.memory.store(USER, NewMemory("Quillrun is my therapist."))
        request = "I wish you had never heard of Quillrun."
        server.planner.plans[request] = Plan("Let me see.", deep="needed", keep=request)
        async with server.call() as client:
            assert (await client.ask(request)).endswith("therapist.” That's 1 memory. Shall I forget that?")
            await client.ask("Yes.")
        assert (await server.texts(), await server.lines()) == ([], [])
        assert b"quillrun" not in server.on_disk()


@pytest.mark.parametrize("store_is", ["slow", "down"])
async def test_erased_words_never_reach_the_deep_model(tmp_path, monkeypatch, store_is):
    async with serving(tmp_path, deep=[]) as server, server.call() as client:
        await client.ask(CODE)
        await server.texts()
        await server.memory.forget_all(USER)
        erasures, spoken = server.memory.conversations.erasures, len(client.of("response.output_text.delta"))

        async def held_up(user):
            await client.until(lambda: len(client.of("response.output_text.delta")) > spoken)
            if store_is == "down":
                raise StoreError("It is down.")
            return await erasures(user)

        monkeypatch.setattr(server.memory.conversations, "erasures", held_up)
        await client.ask("I keep bees.")
    assert "bees" in sent(server.planner.prompts[-1])
    assert "48213" not in sent(server.planner.prompts[-1])


async def test_a_private_turn_is_kept_nowhere_unless_its_question_gets_a_yes(server):
    secret = "My pin is 73925."
    server.planner.plans = {
        secret: Plan("Shall I keep that?", private=True, to_keep=secret),
        "Yes.": lambda turn: Plan("Done.", keep=turn.to_keep),
        "What was it?": lambda turn: Plan(f"You said: {turn.last_line}", keep=turn.text),
    }
    async with server.call() as client:
        await client.type(secret)
        await client.send("response.cancel")  # before it is planned, and so before the question
        for text in ("Yes.", secret, "What was it?", "Yes."):
            await client.ask(text)
        assert "73925" not in str(await server.texts() + await server.lines())
        await client.ask(secret)
        await client.ask("Yes.")
    assert secret in await server.texts()


async def test_what_follows_a_request_to_go_off_the_record_is_off_it_even_before_the_reply(server):
    async with server.call() as client:
        await client.type("Go off the record.")
        await client.send("response.cancel")
        item_id = await client.type(CODE)
    assert client.kept[item_id] is False
    assert b"48213" not in server.on_disk()


async def test_off_the_record_outlasts_a_reconnection_and_a_restart(tmp_path):
    async with serving(tmp_path) as server:
        server.failing = True
        async with server.call() as client:
            await client.switch(True)
        async with server.call() as client:
            assert client.of("clarion.off_record")[0]["off_record"]
        await server.recover()
    async with serving(tmp_path) as server:
        async with server.call(off_record=False) as client:
            assert client.events[0]["session"]["clarion"]["off_record"]
            assert client.of("clarion.off_record")[0]["off_record"]
            await client.ask(CODE)
            await client.switch(False)
        assert [*client.kept.values()] == [False, False]
        async with server.call() as client:
            await client.ask("I keep bees.")
        assert await server.texts() == ["I keep bees."]


async def test_a_message_that_is_sent_again_is_stored_once_and_answered_once(server):
    async with server.call() as client:
        await client.type(CODE, "mine")
    assert client.kept == {"mine": True}
    async with server.call() as client:
        await client.type(CODE, "mine")
        assert await client.reply() == f"Noted: {CODE}"
    async with server.call() as client:
        await client.type(CODE, "mine")
    assert (client.kept, client.of("error")[0]["error"]["code"]) == ({"mine": True}, "already_answered")
    assert (await server.texts(), await server.lines()) == ([CODE], [CODE, f"Noted: {CODE}"])
