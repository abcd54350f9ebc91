"""Model files, from a folder, the local cache or the Hugging Face hub."""

import json
from collections.abc import Callable
from pathlib import Path

import httpx2
from huggingface_hub import snapshot_download

from llm_adapters.protocol import AdapterError

_MODEL_FILES = ["*.json", "*.jinja", "model*.safetensors"]


def fetch(name: str, patterns: list[str], complete: Callable[[Path], bool], notice: Callable[[], None]) -> Path:
    """The folder of `name`. The network is used, after `notice`, only if the cache is not `complete`."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if name.startswith(("/", ".", "~")):
        raise AdapterError(f"There is no folder {name}. Give a model's folder or its Hugging Face id.")
    try:
        cached = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if complete(cached):
            return cached
    except (OSError, ValueError):
        pass
    notice()
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise AdapterError(
            f"{name} is not a folder and could not be downloaded ({type(error).__name__}). Check the name, "
            "the network and the free disk space; a gated model also needs `hf auth login`."
        ) from error


def shards(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    names = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    return [folder / name for name in sorted(set(names))]


def fetch_model(name: str, *, weights: bool = True, notice: Callable[[], None] = lambda: None) -> Path:
    """A chat model's folder. Without `weights` it may hold only the small files: enough to see whether it suits."""

    def missing(folder: Path) -> list[str]:
        needed = [folder / "config.json", folder / "tokenizer.json", *(shards(folder) if weights else [])]
        return [path.name for path in needed if not path.exists()]

    folder = fetch(name, _MODEL_FILES if weights else _MODEL_FILES[:-1], lambda found: not missing(found), notice)
    if absent := missing(folder):
        raise AdapterError(f"{name} has no {absent[0]}. Give a chat model in the transformers safetensors format.")
    return folder
