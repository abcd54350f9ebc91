"""The loop that fits a LoRA, for a given time, on a CPU or a GPU."""

import os
import time
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from multiprocessing import get_context
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_WARM_UP = 20  # steps
_SAVE_EVERY = 120  # seconds
_CORES = min(os.cpu_count() or 1, 4)  # with more, updates grow too stale

Losses = Callable[[slice], Iterator[torch.Tensor]]  # one pass over that share of the batches


def adapted(base: PreTrainedModel, rank: int, modules: list[str], start: Path | None) -> PeftModel:
    """Alpha equals the rank, so that merging is `weight + B @ A` and the file needs no settings beside it."""
    torch.set_num_threads(1)
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=modules)
    model = get_peft_model(base.to(DEVICE, torch.bfloat16), config)
    if start:
        set_peft_model_state_dict(model, load_file(start))
    for module in model.modules():  # or peft would copy every input to float32, only for autocast to copy it back
        module.cast_input_dtype_enabled = False  # type: ignore[assignment]
    return model.eval()  # dropout costs a CPU more than it gives in so few passes


def fit(model: PeftModel, losses: Losses, rate: float, minutes: float, to: Path) -> None:
    """On a CPU each core has a process, and all update the same weights: threads would wait for one another."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    count, began = 1 if DEVICE == "cuda" else _CORES, time.monotonic()

    def work(worker: int) -> None:
        optimiser = torch.optim.AdamW(trained, rate, betas=(0.9, 0.98), fused=True)
        passes = chain.from_iterable(losses(slice(worker, None, count)) for _ in repeat(None))
        saved, recent = began, []
        for step, loss in enumerate(passes, 1):
            if (left := 1 - (time.monotonic() - began) / (60 * minutes)) <= 0:
                return
            optimiser.param_groups[0]["lr"] = rate * min(step / _WARM_UP, 1, 1.5 * left)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            recent.append(loss.item())
            if not worker and time.monotonic() - saved > _SAVE_EVERY:
                print(f"{to.stem}: {1 - left:.0%}, step {step}, loss {sum(recent) / len(recent):.3f}", flush=True)
                _save(model, to)
                saved, recent = time.monotonic(), []

    for parameter in trained:
        parameter.share_memory_()
    others = [get_context("fork").Process(target=work, args=[n], daemon=True) for n in range(1, count)]
    for process in others:
        process.start()
    work(0)
    for process in others:
        process.join()
    _save(model, to)


def _save(model: PeftModel, to: Path) -> None:
    weights = {name: weight.half().cpu().contiguous() for name, weight in get_peft_model_state_dict(model).items()}
    save_file(weights, partial := to.with_suffix(".partial"))
    partial.replace(to)
