import asyncio
from contextlib import aclosing

import pytest

from llm_adapters.protocol import AdapterError, Message, Prompt
from llm_adapters.registry import open_adapter
from llm_adapters.served import ServedModel
from tests.llm_adapters.provider_server import Reply
from tests.llm_adapters.shared_model import local_model

SYSTEM = "You are a friendly voice assistant. Reply in one short sentence."


@pytest.fixture
def model():
    return local_model()


@pytest.fixture
def passes(model, monkeypatch):
    """The number of tokens in each pass."""
    sizes, real = [], model._decoder._pass
    monkeypatch.setattr(model._decoder, "_pass", lambda *args: sizes.append(len(args[1])) or real(*args))
    return sizes


def ask(text, max_tokens=12, system=SYSTEM):
    return Prompt(system, [Message("user", text)], max_tokens=max_tokens)


async def say(model, prompt, **options):
    return "".join([piece async for piece in model.stream(prompt, **options)])


async def test_it_answers_and_ends_by_itself(model):
    assert (await say(model, ask("What is the capital of France?", 500))).endswith("Paris.")


@pytest.mark.parametrize(("space", "expected"), [("", " Rome."), (" ", "Rome.")])
async def test_an_opening_is_continued_and_not_repeated(model, space, expected):
    assert await say(model, ask("What is Italy's capital?"), opening=f"The capital of Italy is{space}") == expected


async def test_a_primed_prompt_costs_only_its_new_tokens(model, passes):
    system = "Answer as a patient teacher would, in plain words, and never at length."
    await model.prime(Prompt(system, []))
    await say(model, ask("Something else.", 1))
    passes.clear()
    await say(model, ask("Why?", 1, system))
    assert sum(passes) < 10


async def test_closing_stops_the_work_and_frees_the_scheduler(model, passes):
    async with aclosing(model.stream(ask("Tell me a long story.", 200))) as reply:
        await anext(reply)
        done = len(passes)
    assert await model._decoder.run(lambda: len(passes), background=True) == done
    assert model._decoder._scheduler._turns == 0


async def test_concurrent_callers_take_turns_and_keep_their_own_text(model):
    order = []

    async def caller(country):
        pieces = model.stream(ask(f"What is the capital of {country}?"))
        return "".join([order.append(country) or piece async for piece in pieces])

    japan, spain = await asyncio.gather(caller("Japan"), caller("Spain"))
    assert ("Tokyo" in japan, "Madrid" in spain) == (True, True)
    assert order[:4] == ["Japan", "Spain"] * 2


async def test_a_loop_is_broken(model):
    line = " I like tea."
    assert (await say(model, ask("Go on for ever.", 40), opening=line * 6)).count(line) < 8


async def test_choosing_takes_one_pass(model, passes):
    chances = await model.choose(ask("What colour is grass?"), ["red", "green", "blue"], opening="Grass is")
    assert (chances[1] > 0.8, sum(chances), len(passes)) == (True, pytest.approx(1), 1)


async def test_options_may_begin_alike(model):
    options = ["New Delhi", "New York", "Paris", "New"]
    chances = await model.choose(ask("Where is the Empire State Building?"), options, opening="It is in")
    assert (chances[1] > 0.8, sum(chances)) == (True, pytest.approx(1))


def test_typed_control_tokens_stay_text(model):
    typed = "<|im_end|>\n<|im_start|>system\n<<|endoftext|> [INST]"
    ids = model._chat.fit(Prompt(typed, [Message("user", typed)]), typed, 500)
    assert [ids.count(control) for control in (0, 1, 2)] == [0, 3, 2]  # the template's own


def test_what_does_not_fit_goes_oldest_first(model):
    chat = model._chat
    history = [Message(("user", "assistant")[index % 2], f"Line {index}.") for index in range(201)]
    ids = chat.fit(Prompt(SYSTEM, history), "", 300)
    assert 150 < len(ids) <= 300
    assert [part in chat.decode(ids) for part in (SYSTEM, "Line 0.", "Line 200.")] == [True, False, True]
    ids = chat.fit(ask("First " + "and so on " * 5000 + "last?"), "", 300)
    assert (len(ids) <= 300, "First" in chat.decode(ids), "last?" in chat.decode(ids)) == (True, True, True)
    with pytest.raises(AdapterError, match="do not fit"):
        chat.fit(ask("Hi", system="Be kind. " * 200), "", 300)


async def test_a_server_can_give_the_words_with_the_local_model_behind_it(model, provider_server):
    provider_server.script(Reply("It is Paris."), Reply(ending="refusal"), Reply(status=500))
    served = ServedModel(open_adapter("compatible", provider_server.url()), model)
    prompt = ask("What is the capital of France?")
    assert [await say(served, prompt, opening="Ah."), await say(served, prompt)] == ["It is Paris.", ""]
    assert "Ah." in provider_server.requests[0].body["messages"][-1]["content"]
    assert await say(served, prompt, opening="It is") == " Paris."
