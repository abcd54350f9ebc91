"""Small BERT and RoBERTa models on the CPU: converted to int8 once, cached, and run by ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from llm_adapters import lora

Floats = NDArray[np.float32]
Text = str | tuple[str, str]

DENSE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSION = 384

# Sequences run side by side on one thread each: nothing is padded, nothing spins, and no result depends on its batch.
_WORKERS = ThreadPoolExecutor(min(4, os.cpu_count() or 1), thread_name_prefix="encoder")


class Encoder:
    """Safe to call from any thread. Its calls block, so keep them off the event loop."""

    def __init__(self, model: str, max_tokens: int, adapter: Path | None) -> None:
        folder = _converted(model, adapter)
        self.config = json.loads((folder / "config.json").read_text())
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(max_tokens)
        self.tokenizer.encode_special_tokens = True  # a typed "[SEP]" stays text
        self._first_position = self.config["pad_token_id"] + 1 if self.config["model_type"] == "roberta" else 0
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx",
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # its kernel is several times slower than the two apart
        )

    def encode(self, text: Text) -> Encoding:
        return self.tokenizer.encode(text) if isinstance(text, str) else self.tokenizer.encode(*text)

    def forward(self, encoding: Encoding) -> Floats:
        """[1, labels] from a classifier, [tokens, 2] start and end logits from a reader, else [tokens, hidden]."""
        ids = np.array([encoding.ids], np.int64)
        types = np.array([encoding.type_ids], np.int64).clip(max=self.config["type_vocab_size"] - 1)
        positions = np.arange(ids.size, dtype=np.int64)[None] + self._first_position
        output: Floats = self._session.run(None, {"ids": ids, "types": types, "positions": positions})[0][0]
        return output

    def run(self, encodings: Sequence[Encoding]) -> list[Floats]:
        """`forward` for each, across the cores."""
        if len(encodings) == 1:
            return [self.forward(encodings[0])]
        longest_first = sorted(enumerate(encodings), key=lambda pair: -len(pair[1]))  # so that the cores end together
        running = {place: _WORKERS.submit(self.forward, encoding) for place, encoding in longest_first}
        return [running[place].result() for place in range(len(encodings))]

    def logits(self, texts: Sequence[Text]) -> Floats:
        """A classifier's [texts, labels]."""
        return np.concatenate(self.run([self.encode(text) for text in texts]))

    def embed(self, texts: Sequence[str]) -> Floats:
        """Mean-pooled unit vectors, [texts, hidden]."""
        means = np.stack([states.mean(axis=0) for states in self.run([self.encode(text) for text in texts])])
        unit: Floats = means / np.linalg.norm(means, axis=1, keepdims=True)
        return unit


@cache
def load(model: str, max_tokens: int = 256, adapter: Path | None = None) -> Encoder:
    """The process's one copy of a hub model. Only the first use on a machine needs the network."""
    return Encoder(model, max_tokens, adapter)


def embed(texts: Sequence[str]) -> Floats:
    """The sentence embedding that memories are stored and searched by."""
    return load(DENSE_MODEL).embed([text[:2000] for text in texts])


def _converted(model: str, adapter: Path | None) -> Path:
    folder = cached_assets_path("clarion", namespace="int8-v1", subfolder=lora.identity(model, adapter))
    with FileLock(folder / "lock"):
        if not (folder / "model.onnx").exists():
            from huggingface_hub import hf_hub_download
            from safetensors.numpy import load_file

            from memory.graph import build

            for name in ("config.json", "tokenizer.json"):
                (folder / name).write_bytes(Path(hf_hub_download(model, name)).read_bytes())
            weights = load_file(hf_hub_download(model, "model.safetensors"))
            graph = build(
                lora.merged(weights, adapter) if adapter else weights, json.loads((folder / "config.json").read_text())
            )
            (folder / "partial").write_bytes(graph.SerializeToString())
            (folder / "partial").replace(folder / "model.onnx")
    return folder
