"""The tuned path: the network's own pass, at a few fixed shapes, replayed as CUDA graphs."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from llm_adapters.engine.config import CONTEXT
from llm_adapters.engine.network import Network

WIDTHS = (1, 32, 64, 128, 256, 512)
SPANS = (WIDTHS[-1], CONTEXT)

Replay = Callable[[], Tensor]


class Graphs:
    """Called like a `Network`. Off a GPU nothing is captured and the rest is the same, which is how it is tested."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._rows = network.cache.new_zeros(WIDTHS[-1], network.config.hidden_size)
        self._cells = network.cache.new_zeros(WIDTHS[-1], dtype=torch.long)
        self._starts = torch.zeros_like(self._cells)
        self._replays: dict[tuple[str | None, int, int], Replay] = {}
        self._on_gpu = network.placement.on_gpu
        if self._on_gpu:
            self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def prepare(self, adapter: str | None, longest: int) -> None:
        """Capture every shape that texts of up to `longest` tokens need: widest first, so the rest reuse its memory."""
        self._blank()
        for span in (span for span in reversed(SPANS) if span <= _round_up(longest, SPANS)):
            for width in reversed(WIDTHS):
                inputs = self._rows[:width], self._cells[:width], self._starts[:width]
                run = partial(self._network, *inputs, span, adapter)
                self._replays[adapter, width, span] = self._capture(run) if self._on_gpu else run

    def __call__(self, rows: Tensor, cells: Tensor, starts: Tensor, span: int, adapter: str | None) -> Tensor:
        count = len(rows)
        self._blank()
        self._rows[:count], self._cells[:count], self._starts[:count] = rows, cells, starts
        replay = self._replays[adapter, _round_up(count, WIDTHS), _round_up(span, SPANS)]
        return replay()[:count].clone()  # the graphs share their memory, so the next replay may overwrite it

    def _blank(self) -> None:
        """Unused rows write to the spare cell, which no row reads."""
        self._rows.zero_()
        self._cells.fill_(CONTEXT)
        self._starts.zero_()

    def _capture(self, run: Replay) -> Replay:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            run()  # loads the kernels and makes this stream's library handles, neither of which can be captured
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        # By default, any other thread that used the card meanwhile would spoil the capture.
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream, capture_error_mode="thread_local"):
            hidden = run()

        def replay() -> Tensor:
            graph.replay()
            return hidden

        return replay


def _round_up(size: int, sizes: tuple[int, ...]) -> int:
    return next(fixed for fixed in sizes if fixed >= size)
