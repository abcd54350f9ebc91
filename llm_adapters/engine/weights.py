"""The configuration and the tensors in a model's folder."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import AutoConfig

from llm_adapters.engine.hub import shards
from llm_adapters.engine.network import Weights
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
