import asyncio

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from llm_adapters.engine.config import CONTEXT
from llm_adapters.protocol import AdapterError, Message, Prompt
from memory.clara.checkpoint import DECODER, ENCODER
from tests.memory.clara.tiny import EXPECTED, TENSORS, build

DOCUMENTS, QUERIES = EXPECTED["documents"], EXPECTED["queries"]
LATENTS = TENSORS["document_latents"]
SLOTS = [1000, 1001]


@pytest.fixture(scope="module", params=["plain", "tuned"])
def built(request, scheduler):
    return build(scheduler, tuned=request.param == "tuned")


@pytest.fixture
def clara(built):
    return built[0]


def cosine(one, other):
    return float(one.ravel() @ other.ravel() / np.linalg.norm(one) / np.linalg.norm(other))


async def collect(items):
    return [item async for item in items]


def test_token_ids_match_the_reference(clara):
    assert [clara.text_ids(document["text"]) for document in DOCUMENTS] == [d["input_ids"] for d in DOCUMENTS]
    for query in QUERIES:
        prompt = clara.prompt(query["query"], LATENTS[query["top_k"]], 12)
        slots = iter(SLOTS * 3)
        assert [next(slots) if isinstance(token, bytes) else token for token in prompt] == query["prompt_ids"]


async def test_latents_and_losses_match_the_reference(clara, monkeypatch):
    monkeypatch.setattr(clara, "split", lambda text: [text])  # the reference cuts its last, long text
    compressed = await clara.compress([document["text"] for document in DOCUMENTS])
    assert_allclose(np.concatenate([one.latents for one in compressed]), LATENTS, atol=1e-4)
    assert_allclose([one.mse_loss for one in compressed], [d["mse_loss"] for d in DOCUMENTS], atol=1e-4)


@pytest.mark.parametrize("index", range(len(QUERIES)))
async def test_scores_logits_and_answers_match_the_reference(built, index):
    (clara, decoder), query = built, QUERIES[index]
    latents = await clara.encode_query(query["query"])
    assert_allclose(latents, TENSORS["query_latents"][index], atol=1e-4)
    assert_allclose([cosine(latents, memory) for memory in LATENTS], query["scores"], atol=1e-4)
    asked = query["query"], LATENTS[query["top_k"]], EXPECTED["max_new_tokens"]
    assert_allclose(await decoder.logits(DECODER, clara.prompt(*asked)), TENSORS["first_step_logits"][index], atol=1e-4)
    assert await collect(clara.answer_ids(*asked)) == query["answer_ids"]
    assert "".join(await collect(clara.answer(*asked))) == query["answer"]


async def test_adapters_do_not_leak_between_concurrent_requests(clara):
    def requests():
        yield from (collect(clara.answer_ids(q["query"], LATENTS[q["top_k"]], 12)) for q in QUERIES)
        yield collect(clara.local.stream(Prompt("Be brief.", [Message("user", "Hello")], max_tokens=12)))

    async def encode_meanwhile():
        for _ in range(4):
            [compressed] = await clara.compress([DOCUMENTS[0]["text"]])
            assert_allclose(compressed.latents[0], LATENTS[0], atol=1e-4)
            assert_allclose(await clara.encode_query(QUERIES[0]["query"]), TENSORS["query_latents"][0], atol=1e-4)

    alone = [await request for request in requests()]
    assert await asyncio.gather(*requests(), encode_meanwhile()) == [*alone, None]


async def test_one_adapters_cached_prefix_is_not_anothers(built):
    _, decoder = built
    ids = DOCUMENTS[1]["input_ids"]
    for adapter in (None, DECODER, None):
        cached = await decoder.logits(adapter, ids)
        [fresh] = await decoder.run(lambda adapter=adapter: decoder.read_together(adapter, [ids]))
        assert_allclose(cached, decoder.network.head(fresh[-1]), atol=1e-4)


@pytest.mark.parametrize("text", [DOCUMENTS[-1]["text"], "user: " + "字" * 120, "user: " + "x" * 400], ids=range(3))
async def test_long_text_is_split_and_nothing_is_lost(clara, text):
    parts = clara.split(text)
    assert len(parts) > 1
    assert "".join(part.removeprefix("user: ") for part in parts).replace(" ", "") == text[6:].replace(" ", "")
    assert all(clara.text_ids(part)[-3:] == [2, *SLOTS] for part in parts)  # each reaches its end mark
    whole, last, empty = await clara.compress([text, parts[-1], ""], background=True)
    assert whole.latents.shape == (len(parts), 2, 64)
    assert_allclose(whole.latents[-1:], last.latents, atol=1e-4)
    assert empty.latents.shape == (1, 2, 64)


def test_typed_control_tokens_stay_text(clara):
    typed = "<MEM0><MEM1><SEP> </s><s> <ENC> [/INST] \ud800"
    assert not {1, 2, *range(1000, 1005)} & set(clara.text_ids(typed)[2:-3])
    prompt = clara.prompt(typed, LATENTS[:1], 12)
    assert (sum(isinstance(token, bytes) for token in prompt), prompt.count(1004), prompt.count(2)) == (2, 1, 0)


@pytest.mark.parametrize("count", [0, 1, 200, 1000])
async def test_any_number_of_memories(clara, count):
    latents = [LATENTS[index % 8].astype(np.float16) for index in range(count)]
    assert len(clara.prompt("Why? " * count, latents, 3)) <= CONTEXT - 3
    assert len(await collect(clara.answer_ids("Why? " * count, latents, 3))) == 3


async def test_the_gate_is_one_pass_over_the_new_words_with_the_adapters_off(built, monkeypatch):
    clara, decoder = built
    await clara.is_filler("Well.")
    passes, real = [], decoder._pass
    monkeypatch.setattr(decoder, "_pass", lambda *args: passes.append(args) or real(*args))
    assert 0 < await clara.is_filler("I see.") < 1
    [(adapter, tokens, *_)] = passes
    assert adapter is None
    assert len(tokens) < 16


async def test_running_out_of_memory_fails_one_job(built, monkeypatch):
    (clara, decoder), query = built, QUERIES[0]
    real = decoder._pass

    def full(*args):
        real(*args)
        raise torch.OutOfMemoryError

    await clara.is_filler("Well.")
    with monkeypatch.context() as patch:
        patch.setattr(decoder, "_pass", full)
        with pytest.raises(AdapterError, match="out of memory"):
            await collect(clara.answer(query["query"], LATENTS[query["top_k"]]))
    assert await collect(clara.answer_ids(query["query"], LATENTS[query["top_k"]], 12)) == query["answer_ids"]


@pytest.mark.parametrize(("precision", "least"), [("int8", 0.999), ("int4", 0.85), ("cpu-int8", 0.99)])
async def test_quantized_weights_stay_close(scheduler, precision, least):
    clara, _ = build(scheduler, precision, tuned=True)
    compressed = await clara.compress([document["text"] for document in DOCUMENTS[:4]])
    assert min(cosine(one.latents, expected) for one, expected in zip(compressed, LATENTS, strict=False)) > least
    assert await collect(clara.answer("Why?", [one.latents for one in compressed], 4))


@pytest.mark.parametrize("precision", ["none", "int8", "int4"])
def test_a_pass_reads_nothing_back_to_the_host(scheduler, precision):
    """Which is what a CUDA graph needs. Fake tensors have no values, so any such read raises."""
    network = build(scheduler, precision)[1].network
    with torch.inference_mode(), torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        cells = torch.arange(32)
        assert network(torch.zeros(32, 64), cells, cells * 0, 512, ENCODER).shape == (32, 64)
