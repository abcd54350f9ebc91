"""Training the finder, a life at a time, so that each query has the rest of that life to be told from."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from transformers import AutoModel, AutoTokenizer

from memory.language import finder
from training import corpus
from training.corpus import Life
from training.examples import passage_of, told
from training.fitting import DEVICE, adapted, fit

RANK, RATE = 16, 1e-3
MODULES = ["query", "key", "value", "dense"]
_SHARPNESS = 20.0
_AT_ONCE = 32
_FEWEST_FACTS = 12  # or there is too little to tell a query's own from


def train(to: Path, minutes: float, resume: bool, seed: int) -> None:
    tokenizer, random, lives = (
        AutoTokenizer.from_pretrained(finder.BASE),
        Random(seed),
        [life for life in corpus.lives(False) if len(life.facts) > _FEWEST_FACTS],
    )
    model = adapted(
        AutoModel.from_pretrained(finder.BASE, add_pooling_layer=False, attn_implementation="eager"),
        RANK,
        MODULES,
        to if resume else None,
    )

    def embed(texts: Sequence[str]) -> torch.Tensor:
        order, parts = sorted(range(len(texts)), key=lambda at: len(texts[at])), []
        for start in range(0, len(order), _AT_ONCE):
            part = [texts[at] for at in order[start : start + _AT_ONCE]]
            batch = tokenizer(part, padding=True, pad_to_multiple_of=8, return_tensors="pt").to(DEVICE)
            with torch.autocast(DEVICE, torch.bfloat16):
                states = model(**batch).last_hidden_state
            parts.append((states.float() * batch.attention_mask[..., None]).sum(1))
        return torch.nn.functional.normalize(torch.cat(parts))[torch.tensor(order).argsort()]

    def losses(share: slice) -> Iterator[torch.Tensor]:
        for life in random.sample(lives, len(lives))[share]:
            texts = [*{text for _, text in told(life.turns)}, *{fact.text for fact in life.facts.values()}]
            queries = list(_queries(life))
            asked = [*{query for query, _, _ in queries} - set(texts)]
            row = {text: at for at, text in enumerate(texts + asked)}
            vectors = embed(texts + asked)
            scores = _SHARPNESS * vectors[[row[query] for query, _, _ in queries]] @ vectors[: len(texts)].T
            for at, (_, wanted, harmless) in enumerate(queries):
                scores[at, [row[text] for text in harmless - {wanted}]] = -torch.inf
            yield torch.nn.functional.cross_entropy(scores, torch.tensor([row[q[1]] for q in queries], device=DEVICE))

    fit(model, losses, RATE, minutes, to)


def _queries(life: Life) -> Iterator[tuple[str, str, set[str]]]:
    """A query, a text that it should find, and the texts that it may find as well without being wrong."""
    facts = life.facts

    def kin(names: Sequence[str]) -> set[str]:
        tied = [
            f for f in facts.values() if any(n == f.name or n in f.others or f.name in facts[n].others for n in names)
        ]
        return {text for fact in tied for text in (fact.text, passage_of(life, fact)[1])}

    for turn in life.turns:
        for name in turn.needs:
            yield turn.standalone, facts[name].text, kin(turn.needs)
            yield turn.standalone, passage_of(life, facts[name])[1], kin(turn.needs)
    for fact in facts.values():
        for name in fact.others:
            yield fact.text, facts[name].text, kin([fact.name, name])
