"""The transformer as an 8-bit ONNX Runtime graph, built from its weights without PyTorch."""

import numpy as np

from caselight.domain.onnx_graph import RUNTIME_OPS, Graph
from caselight.features.vit import Array, Transformer


def onnx_graph(transformer: Transformer) -> bytes:
    graph = Graph("transformer")
    projection, offsets = transformer.embedding()
    tokens = graph.op("Add", graph.op("MatMul", "patches", projection.T), offsets)
    tokens = graph.op("Concat", transformer.class_token[None], tokens, axis=1)
    outputs = []
    for index in range(max(transformer.taps)):
        tokens = _block(graph, tokens, transformer.block(index), transformer.heads)
        if index + 1 in transformer.taps:
            outputs.append(tokens)
    return graph.serialised(["patches"], outputs, [1, None, None])


def _block(graph: Graph, tokens: str, weights: dict[str, Array], heads: int) -> str:
    def norm(x: str, name: str) -> str:
        gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return graph.op("LayerNormalization", x, gain, bias, epsilon=1e-6)

    def layer(x: str, name: str, gain: Array | None = None) -> str:
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        if gain is not None:
            weight, bias = weight * gain[:, None], bias * gain
        return _linear(graph, x, weight, bias)

    parts = graph.split(layer(norm(tokens, "norm1"), "attn.qkv"), "qkv")
    attended = graph.op("MultiHeadAttention", *parts, num_heads=heads, domain=RUNTIME_OPS)
    tokens = graph.op("Add", tokens, layer(attended, "attn.proj", weights["ls1.gamma"]))
    hidden = graph.op("Gelu", layer(norm(tokens, "norm2"), "mlp.fc1"))
    return graph.op("Add", tokens, layer(hidden, "mlp.fc2", weights["ls2.gamma"]))


def _linear(graph: Graph, x: str, weight: Array, bias: Array) -> str:
    steps = np.maximum(np.abs(weight).max(axis=1) / 127, np.float32(1e-20))
    whole = np.rint(weight / steps[:, None]).astype(np.int8)
    # Each token gets its own 8-bit scale, or a few huge ones would flatten the rest.
    largest = graph.op("ReduceMax", graph.op("Abs", x), np.array([-1], np.int64))
    unit = graph.op("Div", x, largest)
    product = graph.op("DynamicQuantizeMatMul", unit, whole.T, steps, domain=RUNTIME_OPS)
    return graph.op("Add", graph.op("Mul", product, largest), bias)
