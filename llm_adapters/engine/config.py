"""What a model is and how much it reads. It needs no torch, so a model can be judged before that is loaded."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

from llm_adapters.protocol import AdapterError

Precision = Literal["none", "int8", "int4", "cpu-int8"]
CONTEXT = 2048
_FAMILIES = ("llama", "mistral", "qwen2")


def room_for(reply: int) -> int:
    """The longest prompt that leaves room for a reply of that many tokens, or for a good part of a long one."""
    return CONTEXT - min(reply, CONTEXT // 4)


def read_config(folder: Path) -> SimpleNamespace:
    """transformers' own classes would import seconds' worth of modelling code that is never run."""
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
    usual |= {"rms_norm_eps": 1e-6, "eos_token_id": None}
    return SimpleNamespace(**{"rope_parameters": rope, **usual, **given})
