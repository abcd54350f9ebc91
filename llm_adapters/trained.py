"""A T5 with a trained adapter, run by CTranslate2 on the CPU."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from huggingface_hub import cached_assets_path
from tokenizers import Tokenizer

from llm_adapters import lora, spelling
from llm_adapters.protocol import AdapterError
from llm_adapters.scheduler import Scheduler

_LONGEST_PROMPT = 640  # tokens


@dataclass(frozen=True)
class Written:
    """`chances` has the chance that it would open with each label. `certainty` is that of its least likely token."""

    text: str
    chances: dict[str, float]
    certainty: float


class TrainedModel:
    """It loads at first use, and a process has one copy. With a `scheduler`, it takes turns with the local model."""

    def __init__(self, model: str, adapter: Path, scheduler: Scheduler | None) -> None:
        self._model, self._adapter, self._scheduler = model, adapter, scheduler

    async def write(
        self, prompts: Sequence[str], most_tokens: int, labels: Sequence[str] = (), *, background: bool = False
    ) -> list[Written]:
        """Work in the `background` stops within a token when a live job comes, and begins again later."""
        work, scheduler = partial(self._write, prompts, most_tokens, labels), self._scheduler
        written: list[Written] | None = None if prompts else []
        while written is None:
            if scheduler:
                gives_way = partial(work, lambda: background and scheduler.wanted)
                written = await scheduler.run(gives_way, background=background)
            else:
                written = await asyncio.to_thread(work, lambda: False)
        return written

    def _write(
        self, prompts: Sequence[str], most_tokens: int, labels: Sequence[str], gives_way: Callable[[], bool]
    ) -> list[Written] | None:
        return _load(self._model, self._adapter).write(prompts, most_tokens, labels, gives_way)


class _Network:
    def __init__(self, folder: Path) -> None:
        from ctranslate2 import Translator  # the light commands never need it

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._translator = Translator(str(folder), compute_type="int8", intra_threads=min(os.cpu_count() or 1, 4))

    def write(
        self, prompts: Sequence[str], most_tokens: int, labels: Sequence[str], gives_way: Callable[[], bool]
    ) -> list[Written] | None:
        """None if it gave way."""
        stopped = False

        def stop(_: object) -> bool:
            nonlocal stopped
            stopped = stopped or gives_way()
            return stopped

        results = self._translator.translate_batch(
            [self._tokenizer.encode(spelling.fold(prompt)).tokens for prompt in prompts],
            beam_size=1,
            disable_unk=True,
            max_input_length=_LONGEST_PROMPT,
            max_decoding_length=most_tokens,
            return_logits_vocab=True,
            callback=stop,
        )
        if stopped:
            return None
        firsts, written = {label: self._tokenizer.encode(label).ids[0] for label in labels}, []
        for prompt, result in zip(prompts, results, strict=True):
            logits = np.stack([np.asarray(step).ravel() for step in result.logits[0]])
            chances = np.exp(logits - logits.max(1, keepdims=True))
            chances /= chances.sum(1, keepdims=True)
            text = self._tokenizer.decode([self._tokenizer.token_to_id(token) or 0 for token in result.hypotheses[0]])
            opening = {label: float(chances[0, first]) for label, first in firsts.items()}
            written.append(Written(spelling.restore(text, prompt), opening, float(chances.max(1).min())))
        return written


@cache
def _load(model: str, adapter: Path) -> _Network:
    """Only the first use on a machine needs the network."""
    folder = cached_assets_path("clarion", "trained", lora.identity(model, adapter)) / "ctranslate2"
    with FileLock(folder.with_name("lock")):
        if not folder.exists():  # in a process of its own, which takes its 2 GB with it
            command = [sys.executable, "-m", "llm_adapters.merging", model, str(adapter), str(folder)]
            done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
            if done.returncode:
                raise AdapterError(f"{model} could not be prepared: {done.stderr.strip().rpartition(chr(10))[2]}")
    return _Network(folder)
