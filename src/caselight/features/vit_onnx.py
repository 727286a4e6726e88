"""The transformer as an 8-bit ONNX Runtime graph, built from its weights without PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from caselight.domain.onnx_graph import RUNTIME_OPS, Graph
from caselight.features.evening import MIXING, Evening, Floats, Layer, usual_inputs
from caselight.features.vit import Transformer


def onnx_graph(transformer: Transformer) -> bytes:
    graph, usual = Graph("transformer"), usual_inputs(transformer.patches.backbone)
    projection, offsets = transformer.embedding()
    tokens = graph.op("Add", graph.op("MatMul", "patches", projection.T), offsets)
    tokens = graph.op("Concat", transformer.class_token[None], tokens, axis=1)
    outputs = []
    for index in range(max(transformer.taps)):
        block = _Block.of(transformer.block(index))
        if transformer.evened:
            block = block.evened(usual, f"blocks.{index}")
        tokens = block.add_to(graph, tokens, transformer.heads)
        if index + 1 in transformer.taps:
            outputs.append(tokens)
    return graph.serialised(["patches"], outputs, [1, None, None])


@dataclass(frozen=True)
class _Block:
    """A norm's weight is a gain for each channel. The block's own gains are folded in."""

    norm1: Layer
    qkv: Layer
    proj: Layer
    norm2: Layer
    fc1: Layer
    fc2: Layer
    hidden_gain: Floats | None = None
    """Set once it is evened, when the channels are mixed after each norm and before `fc2`."""

    @classmethod
    def of(cls, weights: Mapping[str, Floats]) -> "_Block":
        def layer(name: str, gain: str | None = None) -> Layer:
            weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            if gain:
                return Layer(weight * weights[gain][:, None], bias * weights[gain])
            return Layer(weight, bias)

        attention = layer("norm1"), layer("attn.qkv"), layer("attn.proj", "ls1.gamma")
        return cls(*attention, layer("norm2"), layer("mlp.fc1"), layer("mlp.fc2", "ls2.gamma"))

    def evened(self, usual: Mapping[str, Floats], name: str) -> "_Block":
        """Returns the same function, with as much of the evening as can be done in the weights."""
        qkv = Evening.of(self.qkv, usual[f"{name}.attn.qkv"])
        proj = Evening.of(self.proj, usual[f"{name}.attn.proj"])
        fc1 = Evening.of(self.fc1, usual[f"{name}.mlp.fc1"])
        fc2 = Evening.of(self.fc2, usual[f"{name}.mlp.fc2"], centred=False)
        # Attention takes a mean of the values, so evening those evens what it gives.
        weight, bias, values = qkv.layer.weight, qkv.layer.bias, slice(-len(proj.scale), None)
        weight[values], bias[values], _ = proj.after(Layer(weight[values], bias[values]))
        norm1, norm2 = (
            Layer(norm.weight / its.scale, (norm.bias - its.centre) / its.scale)
            for norm, its in ((self.norm1, qkv), (self.norm2, fc1))
        )
        return _Block(norm1, qkv.layer, proj.layer, norm2, fc1.layer, fc2.layer, 1 / fc2.scale)

    def add_to(self, graph: Graph, tokens: str, heads: int) -> str:
        def norm(x: str, layer: Layer) -> str:
            gain, bias = _single(layer.weight), _single(layer.bias)
            x = graph.op("LayerNormalization", x, gain, bias, epsilon=1e-6)
            return x if self.hidden_gain is None else _mixed(graph, x, len(gain))

        parts = graph.split(_linear(graph, norm(tokens, self.norm1), self.qkv), "qkv")
        attended = graph.op("MultiHeadAttention", *parts, num_heads=heads, domain=RUNTIME_OPS)
        tokens = graph.op("Add", tokens, _linear(graph, attended, self.proj))
        hidden = graph.op("Gelu", _linear(graph, norm(tokens, self.norm2), self.fc1))
        if (gain := self.hidden_gain) is not None:
            hidden = _mixed(graph, graph.op("Mul", hidden, _single(gain)), len(gain))
        return graph.op("Add", tokens, _linear(graph, hidden, self.fc2))


def _mixed(graph: Graph, x: str, width: int) -> str:
    groups = graph.op("Reshape", x, np.array([-1, len(MIXING)], np.int64))
    product = graph.op("MatMul", groups, _single(MIXING))
    return graph.op("Reshape", product, np.array([1, -1, width], np.int64))


def _linear(graph: Graph, x: str, layer: Layer) -> str:
    weight, bias = _single(layer.weight), layer.bias
    steps = np.maximum(np.abs(weight).max(axis=1) / 127, np.float32(1e-20))
    whole = np.rint(weight / steps[:, None]).astype(np.int8)
    if layer.usual_input is not None:
        bias = bias + (weight - whole * steps[:, None]) @ layer.usual_input
    # Each token gets its own 8-bit scale, or a few huge ones would flatten the rest.
    largest = graph.op("ReduceMax", graph.op("Abs", x), np.array([-1], np.int64))
    unit = graph.op("Div", x, largest)
    product = graph.op("DynamicQuantizeMatMul", unit, whole.T, steps, domain=RUNTIME_OPS)
    return graph.op("Add", graph.op("Mul", product, largest), _single(bias))


def _single(values: Floats) -> Floats:
    """All else is worked out in 64 bits, so that BLAS's order of summing cannot reach the graph."""
    return values.astype(np.float32, copy=False)
