"""A weight matrix at each precision, as a function from rows to rows."""

import importlib
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from llm_adapters.engine.config import Precision

Linear = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Placement:
    """Where the weights go, and in what form. `int8` and `int4` are bitsandbytes; `cpu-int8` is torch's own kernels."""

    device: str = "cpu"
    precision: Precision = "none"

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def dtype(self) -> torch.dtype:
        if self.on_gpu:
            return torch.bfloat16 if torch.cuda.get_device_capability(self.device)[0] >= 8 else torch.float16
        return torch.bfloat16 if self.precision == "cpu-int8" else torch.float32

    def put(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype, copy=True)  # a copy lets go of the mapped file

    def linear(self, weight: Tensor) -> Linear:
        if self.precision == "none":
            return partial(functional.linear, weight=self.put(weight))
        if self.precision == "cpu-int8":
            return CpuInt8(weight)
        return (_int8 if self.precision == "int8" else _int4)(weight, self)


def _quantize(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers within ±127, and each row's step."""
    rows = rows.to(torch.float32, copy=True)
    step = rows.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(127)
    return rows.div_(step).round_(), step


class CpuInt8:
    """Decoding waits on memory, so it reads int8 weights; a prompt waits on arithmetic, so its rows are int8 too."""

    # Without these instructions torch multiplies integers in a plain loop.
    _FEW_ROWS = 8 if torch.cpu.get_capabilities().get("avx512_vnni") else float("inf")

    def __init__(self, weight: Tensor) -> None:
        self._weight = torch.empty(weight.shape, dtype=torch.int8)
        self._step = torch.empty(len(weight))
        for start in range(0, len(weight), 256):  # blocks that stay in the processor's cache
            block = slice(start, start + 256)
            self._weight[block], self._step[block, None] = _quantize(weight[block])
        self._short_step = self._step.bfloat16()

    def __call__(self, rows: Tensor) -> Tensor:
        if len(rows) <= self._FEW_ROWS:
            return torch._weight_int8pack_mm(rows, self._weight, self._short_step)
        whole, step = _quantize(rows)
        product = torch._int_mm(whole.to(torch.int8), self._weight.T)
        return product.float().mul_(step).mul_(self._step).bfloat16()

    def rows(self, ids: Tensor) -> Tensor:
        return (self._weight[ids] * self._step[ids, None]).bfloat16()


@cache
def _bitsandbytes() -> Any:
    """On some processors its import fetches and runs a kernel from the hub, if it can import `kernels`."""
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    hidden = sys.modules.pop("kernels", None)
    sys.modules["kernels"] = ModuleType("kernels")
    try:
        return importlib.import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        if hidden:
            sys.modules["kernels"] = hidden


def _int8(weight: Tensor, placement: Placement) -> Linear:
    """bitsandbytes finds outliers on the host, which a CUDA graph cannot replay. In its place each row is sent as
    two, its int8 rounding and the remainder, so that small values beside an outlier keep 15 bits of range."""
    bnb = _bitsandbytes().functional
    whole, weight_tops, _ = bnb.int8_vectorwise_quant(weight.to(placement.device, torch.float16))

    def linear(rows: Tensor) -> Tensor:
        half = rows.half()
        coarse, tops, _ = bnb.int8_vectorwise_quant(half)
        fine, fine_tops, _ = bnb.int8_vectorwise_quant(half.addcmul(coarse, tops[:, None], value=-1 / 127).half())
        product = bnb.int8_linear_matmul(torch.cat([coarse, fine]), whole)
        both: Tensor = bnb.int8_mm_dequant(product, torch.cat([tops, fine_tops]), weight_tops)
        return both.view(2, len(rows), -1).sum(0).to(rows.dtype)

    return linear


def _int4(weight: Tensor, placement: Placement) -> Linear:
    bnb = _bitsandbytes()
    packed, state = bnb.functional.quantize_4bit(placement.put(weight), quant_type="nf4")
    return partial(bnb.matmul_4bit, B=packed, quant_state=state)
