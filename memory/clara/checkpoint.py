"""A CLaRa checkpoint as Apple publishes it. Its Python files are neither downloaded nor run."""

import hashlib
import json
import logging
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from llm_adapters.engine.config import read_config
from llm_adapters.engine.hub import fetch
from llm_adapters.engine.linear import Placement
from llm_adapters.engine.network import EMBEDDING, HEAD, Network
from llm_adapters.engine.weights import open_weights
from llm_adapters.protocol import AdapterError

log = logging.getLogger(__name__)

ENCODER, QUERY, DECODER = "encoder_adapter", "query_reasoner_adapter", "decoder_adapter"
_FILES = _CONFIG, _ADAPTERS, _ENDS = "config.json", "adapters.pth", "decoder_first_last_layers.pth"
_USUAL = "compression-128"
_LORA_SCALE = 2  # alpha is twice the rank


@dataclass(frozen=True)
class Layout:
    """How many tokens one text may have, and how many of them each latent stands for."""

    longest: int
    rate: int

    @property
    def marks(self) -> list[str]:
        """The tokens that CLaRa adds to the vocabulary, in order."""
        return [*(f"<MEM{index}>" for index in range(self.longest // self.rate)), "<AE>", "<ENC>", "<SEP>"]


class Checkpoint:
    def __init__(self, name: str, notice: Callable[[], None] = lambda: None) -> None:
        """`name` is a folder or a hub id, and may end in `/compression-16`. `notice` comes before any download."""
        self.folder = _locate(name, notice)
        if missing := [file for file in _FILES if not (self.folder / file).exists()]:
            raise AdapterError(f"{self.folder} is not a CLaRa checkpoint: it has no {missing[-1]}.")
        try:
            config = json.loads((self.folder / _CONFIG).read_bytes())
            self.layout = Layout(int(config["doc_max_length"]), int(config["compr_rate"]))
        except (ValueError, KeyError, TypeError) as error:
            raise AdapterError(f"{self.folder / _CONFIG} is not a CLaRa configuration ({error}).") from error
        usual = config.get("sep", True) and config.get("different_mem_tokens", True)
        if not (usual and 2 <= self.layout.rate <= self.layout.longest <= 320):
            raise AdapterError(f"{self.folder} is a kind of CLaRa that Clarion cannot run. Use apple/CLaRa-7B-E2E.")
        self._trained_on = str(config.get("decoder_model_name", "")).rstrip("/")
        self._adapters, self._ends = self._load(_ADAPTERS), self._load(_ENDS)
        for held, needed in ((self._adapters, (ENCODER, QUERY, DECODER)), (self._ends, (EMBEDDING, HEAD))):
            if missing := [key for key in needed if key not in held]:
                raise AdapterError(
                    f"{name} has no {missing[0]}. Use apple/CLaRa-7B-E2E: the Base and Instruct checkpoints "
                    "cannot encode queries."
                )

    def base_model(self) -> str:
        """The model that it was trained on, which its authors may have named by a path on their own machines."""
        last = self._trained_on.rpartition("/")[2]
        if re.fullmatch(r"[\w-]+/[\w.-]+", self._trained_on) or (last and Path(self._trained_on).is_dir()):
            return self._trained_on
        if last.startswith("Mistral-"):
            return f"mistralai/{last}"
        raise AdapterError(f"This checkpoint was trained on {last or 'an unnamed model'}. Name it with --base-model.")

    def check_base(self, name: str, config: Any) -> None:
        """Needs only the base model's configuration, so that a wrong one is refused before its weights are fetched."""
        layers = sum(key.endswith("q_proj.lora_A.weight") for key in self._adapters[ENCODER])
        words, width = self._ends[EMBEDDING].shape
        needed = (layers, width, words - len(self.layout.marks))
        found = (config.num_hidden_layers, config.hidden_size, config.vocab_size)
        trained_on = self._trained_on.rpartition("/")[2]
        if needed != found:
            raise AdapterError(
                f"{name} is the wrong base model: its layers, width and vocabulary are {found}, and this checkpoint "
                f"needs {needed}. Give --base-model the model that it was trained on, {trained_on}."
            )
        if not Path(name).expanduser().is_dir() and not name.endswith(trained_on):
            log.warning("CLaRa was trained on %s. With %s its answers may be poor.", trained_on, name)

    def network(self, base: Path, placement: Placement) -> Network:
        weights = open_weights(base)
        network = Network(read_config(base), lambda key: self._ends.get(key, weights(key)), placement)
        for adapter in (ENCODER, QUERY, DECODER):
            try:
                network.add_adapter(adapter, self._adapters[adapter], _LORA_SCALE)
            except KeyError as error:
                raise AdapterError(f"{self.folder / _ADAPTERS} lacks {error} in {adapter}. Fetch it anew.") from error
        return network

    def identity(self, base: Path) -> str:
        """The same wherever the files lie and at any precision; different for another checkpoint or base model."""
        digest = hashlib.sha256()
        for name in (_ADAPTERS, _ENDS):
            with (self.folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if (sample := open_weights(base)("model.layers.0.self_attn.k_proj.weight")) is not None:
            digest.update(sample.float().numpy().tobytes())
        return f"clara-{self.layout.rate}-{digest.hexdigest()[:16]}"

    def _load(self, name: str) -> dict[str, Any]:
        try:
            loaded: dict[str, Tensor] = torch.load(self.folder / name, "cpu", weights_only=True, mmap=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
            raise AdapterError(
                f"{self.folder / name} is damaged, or holds more than tensors. Fetch it anew."
            ) from error
        return loaded


def _locate(name: str, notice: Callable[[], None]) -> Path:
    folder = Path(name).expanduser()
    if folder.is_dir():
        inner = sorted(folder.glob(f"compression-*/{_ADAPTERS}"), key=lambda path: path.parent.name != _USUAL)
        return inner[0].parent if inner else folder
    repository, part = found.groups() if (found := re.fullmatch(r"(.+)/(compression-\d+)/?", name)) else (name, _USUAL)
    paths = [f"{part}/{file}" for file in _FILES]
    return fetch(repository, paths, lambda root: all((root / path).exists() for path in paths), notice) / part
