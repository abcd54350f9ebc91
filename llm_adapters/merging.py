"""`python -m llm_adapters.merging MODEL ADAPTER FOLDER` folds a LoRA into a T5, saved in int8 for CTranslate2."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import TransformersConverter

from llm_adapters import lora


def convert(model: str, adapter: Path, target: Path) -> None:
    class Merging(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *args: Any, **options: Any) -> Any:
            loaded = super().load_model(*args, **options)
            weights = lora.merged({name: each.numpy() for name, each in loaded.state_dict().items()}, adapter)
            loaded.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()})
            return loaded

    # An interrupted conversion must not look finished.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        Path(Merging(model, copy_files=["tokenizer.json"]).convert(f"{scratch}/t5", quantization="int8")).rename(target)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
