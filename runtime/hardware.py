"""What this machine has, and which device and precision the models will use."""

import ctypes
import logging
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import click
import psutil

from llm_adapters.engine.config import CONTEXT, Precision
from llm_adapters.protocol import AdapterError
from runtime.settings import Settings

log = logging.getLogger(__name__)

CLARA = "apple/CLaRa-7B-E2E"
CLARA_TERMS = (
    "CLaRa is a download of about 745 MB, and its base model, Mistral-7B-Instruct-v0.2, another 14 GB.\n"
    "Apple publishes the CLaRa family for research only (the apple-amlr licence): see its Hugging Face page."
)
CLARA_ANSWER = "use-clara.txt"
GB = 1e9
_CLARA_AT_LEAST = 7 * GB  # in int4, beside Whisper
_BYTES = {"int8": 1, "cpu-int8": 1, "int4": 0.5625}


@dataclass(frozen=True)
class Card:
    name: str
    free: float
    total: float


def has_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def find_card(device: str) -> Card | None:
    """The NVIDIA card that `--device` chooses. Without a driver, `auto` answers at once, with no torch loaded."""
    if device not in ("auto", "cpu", "cuda"):
        raise AdapterError("--device is auto, cpu or cuda. Choose among several cards with CUDA_VISIBLE_DEVICES.")
    if device == "cpu" or (device == "auto" and not has_driver()):
        return None
    import torch

    if torch.cuda.is_available():
        return Card(torch.cuda.get_device_name(), *torch.cuda.mem_get_info())
    if device == "cuda":
        raise AdapterError("--device cuda: torch finds no NVIDIA card. Run `clarion doctor`, or use --device cpu.")
    return None


def load_cublas() -> bool:
    """CTranslate2 opens cuBLAS 12 by its bare name, which finds pip's copy only once that is in the process."""
    with suppress(metadata.PackageNotFoundError, OSError):
        package = metadata.distribution("nvidia-cublas-cu12")
        for name in ("libcublasLt.so.12", "libcublas.so.12"):
            ctypes.CDLL(str(package.locate_file(f"nvidia/cublas/lib/{name}")))
    try:
        ctypes.CDLL("libcublas.so.12")
    except OSError:
        return False
    return True


def speech_device(device: str) -> str:
    """`cuda` or `cpu`, for Whisper. Call it before the model is loaded."""
    if not find_card(device):
        return "cpu"
    if load_cublas():
        return "cuda"
    log.warning("Whisper stays on the CPU, since cuBLAS 12 is missing. Run `clarion doctor`.")
    return "cpu"


def memory_needed(config: Any, precision: Precision, on_gpu: bool) -> float:
    """Bytes for the weights and the caches, with a margin for adapters and working memory."""
    hidden, layers = config.hidden_size, config.num_hidden_layers
    keys = hidden * config.num_key_value_heads // config.num_attention_heads
    matrices = layers * hidden * (2 * hidden + 2 * keys + 3 * config.intermediate_size)
    ends = config.vocab_size * hidden * (1 if config.tie_word_embeddings else 2)
    whole = 2 if on_gpu or precision == "cpu-int8" else 4
    each = whole if precision == "none" else _BYTES[precision]
    return float(matrices * (each + 0.1) + whole * (ends + 3 * CONTEXT * layers * 2 * keys))


def precision_for(config: Any, quantization: str, card: Card | None, *, clara: bool) -> Precision:
    """The first precision that fits. On a card int4 is faster than int8 as well as smaller, so `auto` skips int8."""
    choices: dict[str, list[Precision]] = {"none": ["none"], "int8": ["int8"], "int4": ["int4"]}
    if card:
        choices["auto"] = ["none", "int4"]
    elif clara:
        choices["auto"] = ["none", "cpu-int8"]
    else:
        choices["auto"] = choices["int8"] = ["cpu-int8"]
    if quantization not in choices:
        raise AdapterError("--quantization is auto, none, int8 or int4.")
    free = card.free - 0.5 * GB if card else psutil.virtual_memory().available  # Whisper shares the card
    for precision in choices[quantization]:
        if (needed := memory_needed(config, precision, bool(card))) <= free:
            return precision
    advice = "choose a smaller model" if quantization in ("auto", "int4") else "try --quantization int4"
    raise AdapterError(
        f"The model needs about {needed / GB:.1f} GB of {'VRAM' if card else 'RAM'}, and {max(free, 0) / GB:.1f} GB "
        f"is free. Close other programs, or {advice}{', or run without CLaRa' if clara else ''}."
    )


def installed(packages: Iterable[str]) -> dict[str, str]:
    return {name: found.version for name in packages for found in metadata.distributions(name=name)}


def remembered_answer(data: Path) -> bool | None:
    try:
        return {"yes": True, "no": False}.get((data / CLARA_ANSWER).read_text("utf-8-sig", "replace").strip().lower())
    except OSError:
        return None


def offer_clara(settings: Settings) -> Settings:
    """On a card that can hold it, ask once whether to use CLaRa. With no terminal, mention it and go on without."""
    if settings.clara or not (card := find_card(settings.device)) or card.total < _CLARA_AT_LEAST:
        return settings
    wanted = remembered_answer(settings.data)
    if wanted is None and not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        click.echo(f"This {card.name} can run CLaRa, the latent memory model. Add --clara to use it.", err=True)
    elif wanted is None:
        click.echo(f"This {card.name} can run CLaRa, the latent memory model.\n{CLARA_TERMS}", err=True)
        wanted = click.confirm("Download and use CLaRa?", default=False, err=True)
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        (settings.data / CLARA_ANSWER).write_text("yes\n" if wanted else "no\n")
        click.echo(f"To be asked again, delete {settings.data / CLARA_ANSWER}.", err=True)
    return replace(settings, clara=CLARA) if wanted else settings
