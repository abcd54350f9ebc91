"""`clarion doctor`"""

import platform
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click

from llm_adapters.protocol import AdapterError
from runtime import options

if TYPE_CHECKING:
    from runtime.hardware import Card

_LIBRARIES = ("torch", "transformers", "bitsandbytes", "ctranslate2", "onnxruntime", "faiss-cpu", "faiss-gpu")
_PRECISIONS = {"none": "unquantized", "cpu-int8": "int8", "int8": "int8 (bitsandbytes)", "int4": "int4 (bitsandbytes)"}
_MISTRAL_7B = SimpleNamespace(
    hidden_size=4096,
    intermediate_size=14336,
    num_hidden_layers=32,
    num_attention_heads=32,
    num_key_value_heads=8,
    vocab_size=32000,
    tie_word_embeddings=False,
)


class _NotCached(Exception):
    pass


@click.command()
@options.data
@options.option("--local-model", metavar="ID", help="As for `clarion serve`.")
@options.option("--device", type=options.DEVICES, help="As for `clarion serve`.")
@options.option("--quantization", type=options.QUANTIZATIONS, help="As for `clarion serve`.")
def command(data: Path, local_model: str, device: str, quantization: str) -> None:
    """Report what this machine has and what a server would use. Nothing is downloaded."""
    import psutil

    from llm_adapters.registry import providers
    from runtime import hardware

    problems, card = [], None
    try:
        card = hardware.find_card(device)
    except AdapterError as error:
        problems.append(str(error))
    libraries = hardware.installed(_LIBRARIES)
    whisper_on_card = bool(card) and hardware.load_cublas()
    try:
        local_plan = _local_plan(local_model, quantization, card)
    except AdapterError as error:
        local_plan = "cannot be used"
        problems.append(str(error))
    try:
        clara_plan = _plan(_MISTRAL_7B, quantization, card, clara=True)
    except AdapterError as error:  # no problem unless it is asked for
        clara_plan = str(error)
    answer = {True: "on", False: "declined", None: "off unless --clara is given"}[hardware.remembered_answer(data)]
    report = {
        "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "CPU and RAM": f"{psutil.cpu_count()} cores, {psutil.virtual_memory().available / hardware.GB:.1f} GB free",
        "NVIDIA card": f"{card.name}, {card.free / hardware.GB:.1f} GB free" if card else "none in use",
        "Libraries": ", ".join(f"{name} {version}" for name, version in libraries.items()),
        "Data folder": str(data),
        "Whisper": "cuda" if whisper_on_card else "cpu",
        "Local model": f"{local_model}: {local_plan}",
        "CLaRa 7B": f"{answer}; with it: {clara_plan}",
        "Providers": ", ".join(sorted(providers())),
    }
    for name, value in report.items():
        click.echo(f"{name:<13}{value}")
    problems += _problems(libraries, hardware.has_driver() and device != "cpu", bool(card), whisper_on_card)
    click.echo("\n" + "\n".join(f"Problem: {problem}" for problem in problems) if problems else "\nNo problems found.")
    raise SystemExit(bool(problems))


def _problems(libraries: dict[str, str], driver: bool, card: bool, cublas: bool) -> Iterator[str]:
    if {"faiss-cpu", "faiss-gpu"} <= set(libraries):
        yield (
            "faiss-cpu and faiss-gpu are both installed, and overwrite each other's files. "
            "Run `pip uninstall faiss-cpu faiss-gpu`, then install one of them."
        )
    elif not {"faiss-cpu", "faiss-gpu"} & set(libraries):
        yield "FAISS is missing. Run `pip install faiss-cpu`."
    if driver and not card and libraries.get("torch", "").endswith("+cpu"):
        yield "There is an NVIDIA driver, but torch is built for the CPU. Install its CUDA build."
    elif driver and not card:
        yield "There is an NVIDIA driver, but torch finds no card. Update the driver, and check CUDA_VISIBLE_DEVICES."
    if card and not cublas:
        yield "Whisper needs cuBLAS 12 to use the card. Run `pip install nvidia-cublas-cu12`."


def _local_plan(name: str, quantization: str, card: "Card | None") -> str:
    from llm_adapters.engine.config import read_config
    from llm_adapters.engine.hub import fetch_model

    def refuse() -> None:
        raise _NotCached

    try:
        return _plan(read_config(fetch_model(name, notice=refuse)), quantization, card, clara=False)
    except _NotCached:
        return f"{'cuda' if card else 'cpu'}, to be downloaded at the first start"


def _plan(config: Any, quantization: str, card: "Card | None", *, clara: bool) -> str:
    from runtime.hardware import precision_for

    return f"{'cuda' if card else 'cpu'}, {_PRECISIONS[precision_for(config, quantization, card, clara=clara)]}"
