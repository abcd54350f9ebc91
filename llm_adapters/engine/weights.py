"""The tensors in a model's folder."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from llm_adapters.engine.hub import shards
from llm_adapters.engine.network import Weights
from llm_adapters.protocol import AdapterError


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
