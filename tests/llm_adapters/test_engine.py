import asyncio
import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.config import read_config
from llm_adapters.engine.decoder import Decoder, _repeats
from llm_adapters.engine.linear import Placement
from llm_adapters.engine.network import Network
from llm_adapters.engine.prefixes import Prefixes
from llm_adapters.engine.weights import open_weights
from llm_adapters.scheduler import Scheduler
from tests.memory.clara.tiny import BASE

SCALED = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}


@pytest.mark.parametrize(
    ("family", "extra"),
    [
        ("llama", {"tie_word_embeddings": True, "rope_parameters": SCALED | {"original_max_position_embeddings": 64}}),
        ("mistral", {"head_dim": 16}),
        ("qwen2", {}),
    ],
)
def test_the_arithmetic_is_that_of_transformers(tmp_path, family, extra):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 50}
    config = AutoConfig.for_model(family, num_attention_heads=4, num_key_value_heads=2, **sizes, **extra)
    model = AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_(0, 0.3)
    model.save_pretrained(tmp_path, max_shard_size="20KB")
    network = Network(read_config(tmp_path), open_weights(tmp_path), Placement())
    ids = torch.arange(40)
    found = network.head(network(network.embed(ids), ids, ids * 0, 40, None))
    torch.testing.assert_close(found, model(ids[None]).logits[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("scaling", [None, {"type": "linear", "factor": 2.0}, {"rope_type": "linear", "factor": 2.0}])
def test_an_older_configuration_is_read_as_transformers_reads_it(tmp_path, scaling):
    old = {"model_type": "llama", "num_attention_heads": 4, "rope_theta": 5e5, "rope_scaling": scaling}
    (tmp_path / "config.json").write_text(json.dumps(old))
    ours, theirs = read_config(tmp_path), AutoConfig.from_pretrained(tmp_path)
    assert (ours.rope_parameters, ours.num_key_value_heads) == (theirs.rope_parameters, theirs.num_key_value_heads)


def test_int8_keeps_small_values_beside_an_outlier():
    torch.manual_seed(0)
    weight, rows = torch.randn(32, 64), torch.randn(3, 64)
    weight[:, 0], rows[:, 0], rows[2] = 0, 500, 0
    torch.testing.assert_close(Placement("cpu", "int8").linear(weight)(rows), rows @ weight.T, atol=0.4, rtol=0)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([None, "a", "scratch"]), st.lists(st.integers(0, 1), max_size=6))))
def test_a_restored_prefix_is_always_that_texts_own(requests):
    cache = torch.zeros(1, 1, 1, 6, 1, dtype=torch.long)
    cells, prefixes = cache.view(-1), Prefixes(cache, capacity=9)
    for adapter, tokens in requests:
        values = torch.tensor([hash((adapter, *tokens[: end + 1])) for end in range(len(tokens))], dtype=torch.long)
        if adapter == "scratch":
            prefixes.forget_cells()
            cells.zero_()
            continue
        known = prefixes.restore(adapter, tokens)
        cells[known : len(tokens)] = values[known:]
        assert torch.equal(cells[: len(tokens)], values)
        prefixes.save(adapter, tokens)
        assert prefixes.restore(adapter, tokens) == len(tokens)


async def test_texts_that_push_each_other_out_of_the_cache_still_finish():
    scheduler, network = Scheduler(), Network(read_config(BASE), open_weights(BASE), Placement())
    decoder = Decoder(network, Chat(BASE), scheduler)
    decoder._prefixes = Prefixes(network.cache, capacity=420)
    texts = [[first] + [7] * 400 for first in (10, 11, 12)]
    together = await asyncio.gather(*(decoder.logits(None, text) for text in texts))
    for text, logits in zip(texts, together, strict=True):
        torch.testing.assert_close(logits, network.head(decoder.read_together(None, [text])[0][-1]), atol=1e-4, rtol=0)
    scheduler.close()


def test_a_template_with_no_system_role_gets_the_instructions_from_the_user():
    chat = Chat(BASE)
    chat.tokenizer.chat_template = (
        "{% for m in messages %}{{ raise_exception('no') if m.role == 'system' else m.content }}{% endfor %}"
    )
    assert chat.decode(chat.render("Be brief.", [("user", "Hi.")])) == "Be brief.\nHi."


def test_repeats_are_measured():
    assert _repeats([1, 2, 3, 4, 9, 3, 5, 1, 2, 3]) == {4: 4, 5: 2}
