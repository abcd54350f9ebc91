"""The configuration and the tensors in a model's folder."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import PreTrainedConfig

from llm_adapters.engine.hub import shards
from llm_adapters.engine.network import Weights
from llm_adapters.protocol import AdapterError

_FAMILIES = ("llama", "mistral", "qwen2")


def read_config(folder: Path) -> Any:
    """As the plain base class: a family's own class imports seconds' worth of modelling code that is never run."""
    try:
        given = json.loads((folder / "config.json").read_bytes())
        family = given["model_type"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise AdapterError(f"{folder}/config.json is missing or does not describe a model.") from error
    if family not in _FAMILIES or "quantization_config" in given:
        raise AdapterError(
            f"The local model must be an unquantized model of the {', '.join(_FAMILIES)} families, and this "
            f"{family} model is not. Serve it with llama.cpp, Ollama or vLLM and use --deep compatible."
        )
    # Files from before transformers 5 spread the rotation's settings over two keys.
    scaling = given.pop("rope_scaling", None) or {}
    rope = {"rope_type": scaling.get("type", "default"), "rope_theta": given.pop("rope_theta", 1e4), **scaling}
    usual = {"num_key_value_heads": given.get("num_attention_heads"), "tie_word_embeddings": False}
    return PreTrainedConfig(**{"rope_parameters": rope, **usual, **given})


def open_weights(folder: Path) -> Weights:
    homes: dict[str, Path] = {}
    for shard in shards(folder):
        try:
            with safe_open(shard, "pt") as file:
                homes |= dict.fromkeys(file.keys(), shard)
        except SafetensorError as error:
            raise AdapterError(f"{shard} is damaged or incomplete. Fetch it anew.") from error

    def read(name: str) -> Tensor | None:
        if name not in homes:
            return None
        with safe_open(homes[name], "pt") as file:  # mapped anew each time, so that it is never all in memory
            tensor: Tensor = file.get_tensor(name)
            return tensor

    return read
