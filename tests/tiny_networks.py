"""Small ONNX files, written by hand."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node


def onnx_file(
    path, nodes, shape=("batch", 3, 32, 32), *, outputs=("out",), kind=TensorProto.FLOAT, **more
):
    """Its input is "picture". `more` holds `constants`, further `inputs` and `functions`."""
    graph = helper.make_graph(
        nodes,
        "tiny",
        [
            helper.make_tensor_value_info(n, kind, shape)
            for n in ("picture", *more.get("inputs", ()))
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(v, name) for name, v in more.get("constants", {}).items()],
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("mine", 1)]
    model = helper.make_model(
        graph, opset_imports=versions, ir_version=9, functions=more.get("functions", ())
    )
    path.write_bytes(model.SerializeToString())
    return path


def convolution(path, seed=0):
    """Gives a map of 8 channels."""
    filters = np.random.default_rng(seed).normal(size=(8, 3, 4, 4)).astype(np.float32)
    layer = node("Conv", ["picture", "filters"], ["out"], strides=[4, 4])
    return onnx_file(path, [layer], constants={"filters": filters})
