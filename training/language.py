"""Training the one adapter that reads turns, draws and relates facts, and answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from llm_adapters.spelling import fold
from memory.language import jobs
from training.examples import examples
from training.fitting import DEVICE, adapted, fit

RANK, RATE = 16, 1e-3
MODULES = ["q", "k", "v", "o", "wi_1"]
_BATCH_TOKENS = 1024
_FROZEN = 4  # of the encoder's twelve layers, which then need no backward pass
_IGNORED = -100
_FIRST_TOKEN = 3.0  # its weight in the loss: it is the act, the relation, or whether there is an answer

Pair = tuple[list[int], list[int]]


def train(to: Path, minutes: float, resume: bool, seed: int) -> None:
    tokenizer, random = AutoTokenizer.from_pretrained(jobs.BASE), Random(seed)
    base = AutoModelForSeq2SeqLM.from_pretrained(
        jobs.BASE, dense_act_fn="gelu_pytorch_tanh", attn_implementation="eager"
    )
    model = adapted(base, RANK, MODULES, to if resume else None)

    base.encoder.block[:_FROZEN].requires_grad_(False)

    def losses(share: slice) -> Iterator[torch.Tensor]:
        pairs = [
            (tokenizer.encode(fold(each.prompt)), tokenizer.encode(fold(each.output), add_special_tokens=each.whole))
            for each in examples(False, random)
        ]
        batches = _batches(pairs, random)
        print(f"{len(pairs)} examples in {len(batches)} batches", flush=True)
        for batch in batches[share]:
            ids, labels = _padded([p for p, _ in batch], 0, 8), _padded([o for _, o in batch], _IGNORED, 4)
            with torch.autocast(DEVICE, torch.bfloat16):
                shifted = base.prepare_decoder_input_ids_from_labels(labels)
                logits = model(
                    input_ids=ids, attention_mask=ids != 0, decoder_input_ids=shifted, use_cache=False
                ).logits
            yield _loss(logits, labels)

    fit(model, losses, RATE, minutes, to)


def _loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A long output counts for more than a short one, but not in proportion."""
    each = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
    each, lengths = each.view_as(labels), (labels != _IGNORED).sum(1)
    return ((_FIRST_TOKEN * each[:, 0] + each[:, 1:].sum(1)) / (lengths + _FIRST_TOKEN).sqrt()).sum() / 32


def _batches(pairs: list[Pair], random: Random) -> list[list[Pair]]:
    """Alike in length, so that little is padding."""
    random.shuffle(pairs)
    batches: list[list[Pair]] = [[]]
    for pair in sorted(pairs, key=lambda pair: (-(-len(pair[0]) // 8), len(pair[1]) // 12)):
        grown = [*batches[-1], pair]
        if len(grown) * (max(len(p) for p, _ in grown) + max(len(o) for _, o in grown)) > _BATCH_TOKENS:
            batches.append([pair])
        else:
            batches[-1] = grown
    random.shuffle(batches)
    return batches


def _padded(rows: Sequence[list[int]], filler: int, multiple: int) -> torch.Tensor:
    """To a multiple, since oneDNN keeps a kernel for every shape that it meets."""
    width = -(-max(map(len, rows)) // multiple) * multiple
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows], device=DEVICE)
