"""A BERT or RoBERTa checkpoint as an int8 ONNX graph, built from its weights alone so that torch is never needed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[np.float32]]
_FUSED = {"DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu"}


class _Graph:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = f"n{len(self.nodes)}"
        domain = "com.microsoft" if op in _FUSED else ""
        self.nodes.append(helper.make_node(op, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"].T
        # Seven bits: processors without VNNI saturate on the sum of two full eight-bit products.
        scale = np.abs(weight).max(axis=0).clip(1e-9) / 63
        whole = np.rint(weight / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, whole, scale, "", self.weights[f"{name}.bias"])

    def lookup(self, ids: str, name: str) -> str:
        table = self.weights[f"embeddings.{name}_embeddings.weight"].astype(np.float16)
        return self.add("Cast", self.add("Gather", table, ids), to=TensorProto.FLOAT)

    def norm(self, x: str, residual: str, name: str) -> str:
        weight, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        total = self.add("Add", x, residual)
        return self.add("LayerNormalization", total, weight, bias, epsilon=self.config["layer_norm_eps"])

    def layer(self, wanted: str, x: str, name: str) -> str:
        query = self.linear(wanted, f"{name}.attention.self.query")
        key, value = (self.linear(x, f"{name}.attention.self.{part}") for part in ("key", "value"))
        mixed = self.add("MultiHeadAttention", query, key, value, num_heads=self.config["num_attention_heads"])
        x = self.norm(self.linear(mixed, f"{name}.attention.output.dense"), wanted, f"{name}.attention.output")
        wide = self.add("Gelu", self.linear(x, f"{name}.intermediate.dense"))
        return self.norm(self.linear(wide, f"{name}.output.dense"), x, f"{name}.output")

    def head(self, x: str, name: str) -> str:
        product = self.add("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.add("Add", product, self.weights[f"{name}.bias"])


def build(weights: Weights, config: Mapping[str, Any]) -> onnx.ModelProto:
    """One unpadded sequence in. Out come a classifier's logits, a reader's logits per token, or the hidden states."""
    weights = {name.removeprefix(f"{config['model_type']}."): value for name, value in weights.items()}
    graph = _Graph(weights, config)
    classifies = config["architectures"][0].endswith("SequenceClassification")
    placed = graph.add("Add", graph.lookup("positions", "position"), graph.lookup("types", "token_type"))
    x = graph.norm(graph.lookup("ids", "word"), placed, "embeddings")
    for number in range(layers := config["num_hidden_layers"]):
        # A classifier reads the first token only, so its last layer need not compute the others.
        wanted = graph.add("Gather", x, np.array([0]), axis=1) if classifies and number == layers - 1 else x
        x = graph.layer(wanted, x, f"encoder.layer.{number}")
    if classifies:
        pool, out = ("pooler.dense", "classifier")
        if "classifier.dense.weight" in weights:
            pool, out = ("classifier.dense", "classifier.out_proj")
        x = graph.head(graph.add("Tanh", graph.head(x, pool)), out)
    elif "qa_outputs.weight" in weights:
        x = graph.head(x, "qa_outputs")
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in ("ids", "types", "positions")
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
