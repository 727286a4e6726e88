"""An ONNX graph, assembled one operation at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

RUNTIME_OPS = "com.microsoft"
"""The domain of the operations that ONNX Runtime has beyond the standard."""


class Graph:
    def __init__(self, name: str) -> None:
        self._name = name
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Adds an operation on named values and constant arrays, and returns its output's name."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def split(self, value: str, suffixes: Sequence[str]) -> list[str]:
        """Cuts a value's last axis into an equal part for each suffix, and returns their names."""
        parts = [value + suffix for suffix in suffixes]
        split = helper.make_node("Split", [value], parts, axis=-1, num_outputs=len(parts))
        self._nodes.append(split)
        return parts

    def serialised(
        self, inputs: list[str], outputs: list[str], shape: list[int | None] | None = None
    ) -> bytes:
        """Returns the model's file. All inputs and outputs are 32-bit floats, of any one shape."""
        taken, given = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]
            for names in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, self._name, taken, given, self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_OPS, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        return bytes(model.SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
