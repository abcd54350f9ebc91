"""CLaRa's jobs, all on one decoder: compress a memory, encode a query, answer from latents, and gate."""

import asyncio
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from semantic_text_splitter import TextSplitter

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.config import room_for
from llm_adapters.engine.decoder import PACK, Decoder, model_work, words
from llm_adapters.engine.linear import Placement
from llm_adapters.engine.prefixes import Token
from llm_adapters.local import LocalModel
from llm_adapters.protocol import AdapterError, Message, Prompt
from llm_adapters.scheduler import Scheduler
from memory.clara.checkpoint import DECODER, ENCODER, QUERY, Checkpoint, Layout

Floats = NDArray[np.float32]

# The decoder was trained on these very words.
SYSTEM = (
    "You are a helpful assistant. Your task is to extract relevant information from provided documents "
    "and to answer to questions as briefly as possible."
)
_GATE = (
    "You sort what a person says to a voice assistant. Reply FILLER to a greeting, thanks, a goodbye, a reaction or an "
    "acknowledgement that carries no information. Reply SEARCH to anything that states, asks or requests something."
)
_GATE_EXAMPLES = {
    "Oh, that's nice.": "FILLER",
    "My sister moved away.": "SEARCH",
    "Remind me what we planned.": "SEARCH",
    "Thanks a lot, see you later.": "FILLER",
    "Yeah, that makes sense.": "FILLER",
    "Okay, and the dentist?": "SEARCH",
}


@dataclass(frozen=True)
class Compressed:
    latents: Floats  # [chunks, n, hidden]
    mse_loss: float


class Clara:
    """`local` is the same weights with the adapters off."""

    def __init__(self, decoder: Decoder, layout: Layout, identity: str, name: str) -> None:
        """Build it on the scheduler's thread, since it warms the decoder."""
        self.identity, self.name, self.compression_rate = identity, name, layout.rate
        self.local = LocalModel(decoder, name)
        self._decoder, self._chat, self._longest = decoder, decoder.chat, layout.longest
        self._marks = "".join(layout.marks[:-3])
        self._slots = self._chat.encode(self._marks)
        self.shape: tuple[int, int] = (len(self._slots), decoder.network.config.hidden_size)
        decoder.prepare(None, self._chat.fit(gate_prompt(""), "", PACK))
        decoder.prepare(DECODER, self._chat.render(SYSTEM, [("user", "Background:\n")]))
        for adapter in (ENCODER, QUERY):
            decoder.prepare(adapter, longest=PACK)

    @classmethod
    def load(cls, checkpoint: Checkpoint, base: Path, placement: Placement, scheduler: Scheduler, name: str) -> "Clara":
        """Blocks until the model is warm."""

        @model_work()
        def load() -> Clara:
            chat = Chat(base, checkpoint.layout.marks)
            network = checkpoint.network(base, placement)
            if chat.encode(checkpoint.layout.marks[0]) != [network.config.vocab_size]:
                raise AdapterError(f"The tokenizer in {base} is not the base model's own. Check --base-model.")
            return cls(Decoder(network, chat, scheduler), checkpoint.layout, checkpoint.identity(base), name)

        return scheduler.submit(load).result()

    async def compress(self, texts: Sequence[str], background: bool = False) -> list[Compressed]:
        """Each text reads `role: words`. A long one is split, and gets latents for every part."""
        with self._decoder.priority(background):
            parts = await asyncio.to_thread(lambda: [[self.text_ids(part) for part in self.split(t)] for t in texts])
            encoded: list[tuple[Floats, float]] = []
            for pack in _packs([ids for text in parts for ids in text]):
                encoded += await self._decoder.run(partial(self._encode, ENCODER, pack), background)
        rest = iter(encoded)
        each = (zip(*islice(rest, len(text)), strict=True) for text in parts)
        return [Compressed(np.stack(latents), float(np.mean(losses))) for latents, losses in each]

    async def encode_query(self, text: str) -> Floats:
        """[n, hidden]. A memory's score is the cosine between these and its own, both flattened."""
        [(latents, _)] = await self._decoder.run(lambda: self._encode(QUERY, [self.text_ids(text)]))
        return latents

    def answer(self, query: str, latents: Sequence[Floats] | Floats, max_tokens: int = 64) -> AsyncGenerator[str, None]:
        """The decoder's answer from each memory's latents, best first. Closing the generator stops it."""
        return words(self._chat, self.answer_ids(query, latents, max_tokens))

    def answer_ids(self, query: str, latents: Sequence[Floats] | Floats, max_tokens: int) -> AsyncGenerator[int, None]:
        tokens = self.prompt(query, latents, max_tokens)
        return self._decoder.generate(DECODER, tokens, max_tokens, varied=False)

    async def is_filler(self, text: str) -> float:
        """The chance that `text` is not worth a search."""
        filler, _ = await self.local.choose(gate_prompt(text), ["FILLER", "SEARCH"])
        return filler

    def split(self, text: str) -> list[str]:
        """Parts that fit the encoder, ending at sentences where they can. Each keeps the `role: ` label."""
        if len(self._wrap(text)) <= self._longest + 3:
            return [text]
        label = found[0] if (found := re.match(r"\w{1,20}: ", text, re.ASCII)) else ""
        splitter = TextSplitter.from_callback(lambda part: len(self._wrap(label + part)), self._longest + 3)
        return [label + part for part in splitter.chunks(self._chat.plain(text.removeprefix(label)))] or [label]

    def text_ids(self, text: str) -> list[int]:
        return self._wrap(text)[: self._longest + 3] + self._slots

    def prompt(self, query: str, latents: Sequence[Floats] | Floats, max_tokens: int) -> list[Token]:
        """With latents in the memory tokens' places. Should they not all fit, the last are left out."""
        query = self._chat.plain(query[: 4 * PACK])
        if len(asked := self._chat.encode(query)) > PACK:
            query = self._chat.plain(self._chat.decode(asked[:PACK]))

        def ids(count: int) -> list[int]:
            groups = f"{self._marks}<SEP>" * count
            return self._chat.render(SYSTEM, [("user", f"Background:\n{groups}\n\nQuestion:{query}")])

        chunks = [chunk for memory in latents for chunk in np.asarray(memory, np.float32).reshape(-1, *self.shape)]
        chunks = chunks[: (room_for(max_tokens) - len(ids(1))) // (len(self._slots) + 1) + 1]
        vectors = (vector.tobytes() for chunk in chunks for vector in chunk)
        return [next(vectors) if token in self._slots else token for token in ids(len(chunks))]

    def _wrap(self, text: str) -> list[int]:
        tokenizer = self._chat.tokenizer
        return self._chat.encode(f"<ENC>{tokenizer.bos_token}{self._chat.plain(text)}{tokenizer.eos_token}")

    def _encode(self, adapter: str, texts: list[list[int]]) -> list[tuple[Floats, float]]:
        encoded = []
        for states in self._decoder.read_together(adapter, texts):
            others, latents = states.float().tensor_split([-len(self._slots)])
            loss = (latents.mean(0) - others.mean(0)).square().mean()
            encoded.append((latents.cpu().numpy().copy(), float(loss)))
        return encoded


def gate_prompt(text: str) -> Prompt:
    shown = [(Message("user", said), Message("assistant", verdict)) for said, verdict in _GATE_EXAMPLES.items()]
    return Prompt(_GATE, [*(message for pair in shown for message in pair), Message("user", text)], max_tokens=1)


def _packs(texts: list[list[int]]) -> Iterator[list[list[int]]]:
    pack: list[list[int]] = []
    for ids in texts:
        if sum(map(len, pack)) + len(ids) > PACK:
            yield pack
            pack = []
        pack.append(ids)
    if pack:
        yield pack
