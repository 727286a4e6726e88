"""The transformer as an 8-bit ONNX Runtime graph, built from its weights without PyTorch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from caselight.features.vit import HEAD_WIDTH, Array, Transformer

_RUNTIME_OPS = "com.microsoft"


def onnx_graph(transformer: Transformer) -> bytes:
    graph = _Graph()
    projection, offsets = transformer.embedding()
    tokens = graph.op("Add", graph.op("MatMul", "patches", projection.T), offsets)
    tokens = graph.op("Concat", transformer.class_token[None], tokens, axis=1)
    outputs = []
    for index in range(max(transformer.taps)):
        tokens = graph.block(tokens, transformer.block(index))
        if index + 1 in transformer.taps:
            outputs.append(tokens)

    return graph.serialised("patches", outputs)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def block(self, tokens: str, weights: dict[str, Array]) -> str:
        def norm(x: str, name: str) -> str:
            gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            return self.op("LayerNormalization", x, gain, bias, epsilon=1e-6)

        def layer(x: str, name: str, gain: Array | None = None) -> str:
            weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            if gain is not None:
                weight, bias = weight * gain[:, None], bias * gain
            return self.linear(x, weight, bias)

        joint = layer(norm(tokens, "norm1"), "attn.qkv")
        parts = [joint + part for part in "qkv"]
        self.nodes.append(helper.make_node("Split", [joint], parts, axis=-1, num_outputs=3))
        heads = len(weights["norm1.bias"]) // HEAD_WIDTH
        attended = self.op("MultiHeadAttention", *parts, num_heads=heads, domain=_RUNTIME_OPS)
        tokens = self.op("Add", tokens, layer(attended, "attn.proj", weights["ls1.gamma"]))
        hidden = self.op("Gelu", layer(norm(tokens, "norm2"), "mlp.fc1"))
        return self.op("Add", tokens, layer(hidden, "mlp.fc2", weights["ls2.gamma"]))

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """Each token gets its own 8-bit scale, or a few huge ones would flatten the rest."""
        steps = np.maximum(np.abs(weight).max(axis=1) / 127, np.float32(1e-20))
        whole = np.rint(weight / steps[:, None]).astype(np.int8)
        largest = self.op("ReduceMax", self.op("Abs", x), np.array([-1], np.int64))
        unit = self.op("Div", x, largest)
        product = self.op("DynamicQuantizeMatMul", unit, whole.T, steps, domain=_RUNTIME_OPS)
        return self.op("Add", self.op("Mul", product, largest), bias)

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def serialised(self, source: str, outputs: list[str]) -> bytes:
        ends = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])
            for name in (source, *outputs)
        ]
        graph = helper.make_graph(self.nodes, "transformer", ends[:1], ends[1:], self.constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_OPS, 1)]
        model: bytes = helper.make_model(
            graph, opset_imports=versions, ir_version=9
        ).SerializeToString()
        return model

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
