"""The language models that a server runs."""

import logging
from functools import partial

import click
import psutil
import torch

from llm_adapters.engine.config import read_config
from llm_adapters.engine.hub import fetch_model
from llm_adapters.engine.linear import Placement
from llm_adapters.local import LocalModel
from llm_adapters.scheduler import Scheduler
from memory.clara import Clara
from memory.clara.checkpoint import Checkpoint
from runtime import hardware
from runtime.settings import Settings

log = logging.getLogger(__name__)


def load_language_models(settings: Settings, scheduler: Scheduler) -> tuple[LocalModel, Clara | None]:
    """Blocks until they are warm. Whatever can be refused is refused before the largest download begins."""
    card = hardware.find_card(settings.device)
    # Decoding waits on memory, so more threads than this only take cores from speech.
    torch.set_num_threads(min(torch.get_num_threads(), psutil.cpu_count(logical=False) or 1, 8))
    say = partial(click.echo, err=True)
    checkpoint = Checkpoint(settings.clara, partial(say, hardware.CLARA_TERMS)) if settings.clara else None
    name = (settings.base_model or checkpoint.base_model()) if checkpoint else settings.local_model
    config = read_config(fetch_model(name, weights=False))
    if checkpoint:
        checkpoint.check_base(name, config)
    precision = hardware.precision_for(config, settings.quantization, card, clara=bool(checkpoint))
    placement = Placement("cuda" if card else "cpu", precision)
    folder = fetch_model(name, notice=partial(say, f"Downloading {name}"))
    log.info("Loading %s on %s (quantization: %s)", name, placement.device, placement.precision)
    if checkpoint:
        clara = Clara.load(checkpoint, folder, placement, scheduler, str(settings.clara))
        return clara.local, clara
    return LocalModel.load(folder, placement, scheduler, name), None
