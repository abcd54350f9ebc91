"""A model's folder, read into a `Network`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import AutoConfig

from llm_adapters.engine.hub import shards
from llm_adapters.engine.linear import Placement
from llm_adapters.engine.network import Network
from llm_adapters.protocol import AdapterError

_FAMILIES = ("llama", "mistral", "qwen2")


def read_config(folder: Path) -> Any:
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise AdapterError(f"{folder}/config.json does not describe a model that transformers knows.") from error
    if config.model_type not in _FAMILIES or hasattr(config, "quantization_config"):
        raise AdapterError(
            f"The local model must be an unquantized model of the {', '.join(_FAMILIES)} families, and this "
            f"{config.model_type} model is not. Serve it with llama.cpp, Ollama or vLLM and use --deep compatible."
        )
    return config


def parameter_count(config: Any) -> int:
    hidden = config.hidden_size
    attention = 2 * hidden * hidden * (1 + config.num_key_value_heads / config.num_attention_heads)
    ends = config.vocab_size * hidden * (1 if config.tie_word_embeddings else 2)
    return int(config.num_hidden_layers * (attention + 3 * hidden * config.intermediate_size) + ends)


def read_network(folder: Path, placement: Placement, replaced: Mapping[str, Tensor] | None = None) -> Network:
    """Load the folder's weights, but for those `replaced`."""
    homes: dict[str, Path] = {}

    def read(name: str) -> Tensor | None:
        if replaced and name in replaced:
            return replaced[name]
        if name not in homes:
            return None
        with safe_open(homes[name], "pt") as file:  # mapped anew each time, so that it is never all in memory
            tensor: Tensor = file.get_tensor(name)
            return tensor

    try:
        for shard in shards(folder):
            with safe_open(shard, "pt") as file:
                homes |= dict.fromkeys(file.keys(), shard)
        return Network(read_config(folder), read, placement)
    except (SafetensorError, KeyError) as error:
        raise AdapterError(f"The weights in {folder} are damaged or incomplete ({error}). Fetch them anew.") from error
