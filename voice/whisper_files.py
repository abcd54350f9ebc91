"""Finds a Whisper model in CTranslate2's format, converting OpenAI's weights once."""

import tempfile
from pathlib import Path

from huggingface_hub import cached_assets_path, snapshot_download

FILES = ["*.json", "*.txt", "model.safetensors", "model.bin"]


def whisper_folder(model: str) -> Path:
    """The folder for a hub id, a faster-whisper name such as `small.en`, or a path. Once cached it needs no network."""
    if (Path(model) / "model.bin").exists():
        return Path(model)
    ready = cached_assets_path("clarion", "whisper", model) / "ctranslate2"
    if not ready.exists():
        source = Path(model) if Path(model).is_dir() else _download(model)
        if (source / "model.bin").exists():
            ready.unlink(missing_ok=True)  # a link left by a cleared hub cache
            ready.symlink_to(source)
        else:
            _convert(source, ready)
    return ready


def _download(model: str) -> Path:
    from faster_whisper import download_model

    return Path(snapshot_download(model, allow_patterns=FILES) if "/" in model else download_model(model))


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(str(source), copy_files=["tokenizer.json", "preprocessor_config.json"])
    # An interrupted conversion must not look finished.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        Path(converter.convert(f"{scratch}/model", quantization="float16")).rename(target)
