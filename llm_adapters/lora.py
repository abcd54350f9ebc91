"""A trained LoRA folded into its base model's weights, so that it costs nothing to run."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Weights = Mapping[str, NDArray[np.float32]]


@cache
def identity(model: str, adapter: Path | None) -> str:
    """A name that changes whenever the adapter does."""
    return f"{model}+{hashlib.sha256(adapter.read_bytes()).hexdigest()[:12]}" if adapter else model


def merged(weights: Weights, adapter: Path) -> Weights:
    """The file is peft's, trained with alpha equal to the rank."""
    parts, result = load_file(adapter), dict(weights)
    for name in parts:
        if name.endswith(".lora_A.weight"):
            down, up = (parts[each].astype(np.float32) for each in (name, name.replace("lora_A", "lora_B")))
            target = name.removeprefix("base_model.model.").replace(".lora_A", "")
            result[target] = result[target] + up @ down
    return result
