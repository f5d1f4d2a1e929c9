"""BERT and DeBERTa-v3 classifiers as ONNX graphs, built from weights that are published without one.

A graph takes a padded batch whose words are already looked up, and gives its logits:

    words     [batch, length, width]          the sum of the embeddings
    mask      [batch, 1, 1, length]           0, or very negative on padding
    window    [2]                             DeBERTa: the rows of the table of distances that this length needs
    distance  [batch, heads, length, length]  DeBERTa: the row within that window for each query and key
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Value = str | NDArray[Any]


def write_graph(config: dict[str, Any], weights: dict[str, NDArray[Any]], file: Path) -> None:
    """Write the classifier to `file`, and its weights beside it."""
    onnx.save_model(_Builder(config, weights).model(), file, save_as_external_data=True, location="weights.bin")


class _Builder:
    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> None:
        self.config = config
        self.weights = weights
        self.heads: int = config["num_attention_heads"]
        self.relative = bool(config.get("relative_attention"))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        hidden = self.norm("words", "embeddings.LayerNorm")
        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            hidden = self.layer(hidden, f"encoder.layer.{number}.", last=number == layers - 1)
        pooled = self.linear(hidden, "pooler.dense")
        pooled = self.op("Gelu" if self.relative else "Tanh", pooled)
        logits = self.op("Squeeze", self.linear(pooled, "classifier"), np.array([1]))
        inputs = [("words", TensorProto.FLOAT, 3), ("mask", TensorProto.FLOAT, 4)]
        if self.relative:
            inputs += [("window", TensorProto.INT64, 1), ("distance", TensorProto.INT32, 4)]
        graph = helper.make_graph(
            self.nodes,
            "classifier",
            [helper.make_tensor_value_info(name, kind, [None] * rank) for name, kind, rank in inputs],
            [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [None, None])],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def layer(self, hidden: str, name: str, last: bool) -> str:
        """Only the first token is classified, so the last layer computes no other."""
        asking = self.first(hidden, axis=1) if last else hidden
        attended = self.linear(
            self.attention(asking, hidden, name + "attention.self.", last), name + "attention.output.dense"
        )
        hidden = self.norm(self.op("Add", attended, asking), name + "attention.output.LayerNorm")
        inner = self.op("Gelu", self.linear(hidden, name + "intermediate.dense"))
        return self.norm(self.op("Add", self.linear(inner, name + "output.dense"), hidden), name + "output.LayerNorm")

    def attention(self, asking: str, hidden: str, name: str, last: bool) -> str:
        suffix = "_proj" if self.relative else ""
        query, key, value = (
            self.split(self.linear(source, name + part + suffix))
            for source, part in ((asking, "query"), (hidden, "key"), (hidden, "value"))
        )
        scores = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 1, 3, 2]))
        if self.relative:
            distance = self.first("distance", axis=2) if last else "distance"
            by_query = self.op("MatMul", query, self.distances(name + "key_proj"))
            by_key = self.op(
                "Transpose", self.op("MatMul", key, self.distances(name + "query_proj")), perm=[0, 1, 3, 2]
            )
            scores = self.op("Add", scores, self.op("GatherElements", by_query, distance, axis=3))
            scores = self.op("Add", scores, self.op("GatherElements", by_key, distance, axis=2))
        scale = (self.config["hidden_size"] / self.heads * (3 if self.relative else 1)) ** -0.5
        shares = self.op("Softmax", self.op("Add", self.op("Mul", scores, np.array(scale, np.float32)), "mask"))
        mixed = self.op("Transpose", self.op("MatMul", shares, value), perm=[0, 2, 1, 3])
        return self.op("Reshape", mixed, np.array([0, 0, -1]))

    def distances(self, name: str) -> str:
        """The table of distances under one projection, [heads, width of a head, window]. No text changes it."""
        table = self.weight("encoder.rel_embeddings.weight")
        table = table - table.mean(-1, keepdims=True)
        table /= np.sqrt(table.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        table = table * self.weight("encoder.LayerNorm.weight") + self.weight("encoder.LayerNorm.bias")
        table = table @ self.weight(name + ".weight").T + self.weight(name + ".bias")
        start, end = (self.op("Gather", "window", np.array([side])) for side in (0, 1))
        return self.op("Slice", table.T.reshape(self.heads, -1, len(table)), start, end, np.array([2]))

    def linear(self, value: str, name: str) -> str:
        return self.op("Add", self.op("MatMul", value, self.weight(name + ".weight").T), self.weight(name + ".bias"))

    def norm(self, value: str, name: str) -> str:
        scale, shift = self.weight(name + ".weight"), self.weight(name + ".bias")
        return self.op("LayerNormalization", value, scale, shift, epsilon=self.config["layer_norm_eps"])

    def split(self, value: str) -> str:
        return self.op("Transpose", self.op("Reshape", value, np.array([0, 0, self.heads, -1])), perm=[0, 2, 1, 3])

    def first(self, value: str, axis: int) -> str:
        return self.op("Slice", value, np.array([0]), np.array([1]), np.array([axis]))

    def weight(self, name: str) -> NDArray[np.float32]:
        return self.weights[name].astype(np.float32)

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name
