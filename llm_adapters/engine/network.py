"""The arithmetic of a Llama-family decoder with LoRA adapters.

It is written out, in place of calling transformers' model, so that a pass is a pure function of its arguments:
the adapter is one of them, no value is read back to the host, and a layer needs four matrix products, not seven.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from llm_adapters.engine.config import CONTEXT
from llm_adapters.engine.linear import CpuInt8, Linear, Placement
from llm_adapters.protocol import AdapterError

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
# Matrices that read the same input are stacked into one.
_STACKS = (
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    ("self_attn.o_proj",),
    ("mlp.gate_proj", "mlp.up_proj"),
    ("mlp.down_proj",),
)

Weights = Callable[[str], Tensor | None]


@dataclass
class _Projection:
    names: list[str]
    linear: Linear
    bias: Tensor | None
    adapters: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def __call__(self, rows: Tensor, adapter: str | None) -> Tensor:
        out = self.linear(rows)
        if adapter:
            down, up = self.adapters[adapter]
            out.addmm_(rows @ down, up)
        return out if self.bias is None else out.add_(self.bias)


@dataclass
class _Layer:
    projections: list[_Projection]
    norms: list[Tensor]


class Network:
    """The weights, and `cache`: keys and values as [layer, key or value, head, cell, feature], with one spare cell."""

    def __init__(self, config: Any, weights: Weights, placement: Placement) -> None:
        self.config, self.placement = config, placement
        self._heads, self._kv_heads = config.num_attention_heads, config.num_key_value_heads
        self._width = getattr(config, "head_dim", None) or config.hidden_size // self._heads

        def read(name: str) -> Tensor:
            if (tensor := weights(name)) is None:
                raise AdapterError(f"The model's weights lack {name}. Fetch them anew.")
            return tensor

        def projection(names: list[str]) -> _Projection:
            biases = [bias for name in names if (bias := weights(f"{name}.bias")) is not None]
            linear = placement.linear(torch.cat([read(f"{name}.weight") for name in names]))
            return _Projection(names, linear, placement.put(torch.cat(biases)) if biases else None)

        def layer(at: str) -> _Layer:
            norms = [placement.put(read(f"{at}.{name}_layernorm.weight")) for name in ("input", "post_attention")]
            return _Layer([projection([f"{at}.{name}" for name in stack]) for stack in _STACKS], norms)

        self._layers = [layer(f"model.layers.{index}") for index in range(config.num_hidden_layers)]
        self._final_norm = placement.put(read("model.norm.weight"))
        self.embed, self.head = _ends(read(EMBEDDING), weights(HEAD), placement)
        self._cos, self._sin = (placement.put(table) for table in _rotations(config, self._width))
        shape = (len(self._layers), 2, self._kv_heads, CONTEXT + 1, self._width)
        self.cache = torch.zeros(shape, dtype=placement.dtype, device=placement.device)

    def add_adapter(self, adapter: str, state: Mapping[str, Tensor], scale: float) -> None:
        """Take a LoRA state dict, keyed as peft saves it."""
        for projection in (projection for layer in self._layers for projection in layer.projections):
            down = torch.cat([state[f"{name}.lora_A.weight"] for name in projection.names])
            up = torch.block_diag(*(state[f"{name}.lora_B.weight"] for name in projection.names)) * scale
            projection.adapters[adapter] = (self.placement.put(down).T, self.placement.put(up).T)

    def __call__(self, rows: Tensor, cells: Tensor, starts: Tensor, span: int, adapter: str | None) -> Tensor:
        """The final hidden states of `rows` (embeddings).

        Row i is written to cache cell `cells[i]` and sees the cells from `starts[i]` up to its own, out of the first
        `span`. So one pass can continue a cached text, or hold several texts end to end with no padding.
        """
        count, rotated = len(rows), self._heads + self._kv_heads
        cos, sin = self._cos[cells - starts], self._sin[cells - starts]
        every = torch.arange(span, device=rows.device)
        hidden = (every < starts[:, None]) | (every > cells[:, None])
        # Query heads that share a key head are laid end to end, which every attention kernel accepts with a mask.
        mask = rows.new_zeros(count, span).masked_fill_(hidden, -torch.inf).repeat(self._heads // self._kv_heads, 1)
        for layer, cache in zip(self._layers, self.cache, strict=True):
            qkv, out, gate_up, down = layer.projections
            heads = qkv(self._norm(rows, layer.norms[0]), adapter).view(count, -1, self._width).transpose(0, 1)
            turning = heads[:rotated]
            torch.addcmul(turning * cos, turning.roll(self._width // 2, -1), sin, out=turning)
            cache.index_copy_(2, cells, heads[self._heads :].unflatten(0, (2, -1)))
            queries = heads[: self._heads].reshape(1, self._kv_heads, -1, self._width)
            seen = functional.scaled_dot_product_attention(queries, cache[:1, :, :span], cache[1:, :, :span], mask)
            rows = rows + out(seen.reshape(self._heads, count, -1).transpose(0, 1).reshape(count, -1), adapter)
            gate, up = gate_up(self._norm(rows, layer.norms[1]), adapter).chunk(2, -1)
            rows = rows + down(functional.silu(gate).mul_(up), adapter)
        return self._norm(rows, self._final_norm)

    def _norm(self, rows: Tensor, weight: Tensor) -> Tensor:
        return torch.rms_norm(rows, weight.shape, weight, self.config.rms_norm_eps)


def _ends(embedding: Tensor, head: Tensor | None, placement: Placement) -> tuple[Linear, Linear]:
    """From ids to rows, and from rows to logits. A model with no head of its own shares one table between them."""
    if placement.precision == "cpu-int8":
        packed = CpuInt8(embedding)
        return packed.rows, packed if head is None else CpuInt8(head)
    table = placement.put(embedding)
    last = table if head is None else placement.put(head)
    return (lambda ids: table[ids]), (lambda rows: functional.linear(rows, last))


def _rotations(config: Any, width: int) -> tuple[Tensor, Tensor]:
    rope = config.rope_parameters
    if rope["rope_type"] == "default":
        speeds, gain = 1 / rope["rope_theta"] ** (torch.arange(0, width, 2) / width), 1.0
    else:
        speeds, gain = ROPE_INIT_FUNCTIONS[rope["rope_type"]](PreTrainedConfig(**vars(config)))
    angles = torch.arange(CONTEXT + 1)[:, None] * speeds
    return angles.cos().repeat(1, 2) * gain, torch.cat([-angles.sin(), angles.sin()], -1) * gain
