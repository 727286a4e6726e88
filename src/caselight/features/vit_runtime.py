"""Running the 8-bit graph in ONNX Runtime."""

import numpy as np
import onnxruntime

from caselight.features.vit import Network


def onnx_network(graph: bytes) -> Network:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # an image on each core beats both cores on one image
    if "AVX512_ICL" not in np.show_config("dicts")["SIMD Extensions"].get("found", ()):
        # Without VNNI the quick 8-bit products can overflow. These give the same sums, slower.
        options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda patches: [out[0] for out in session.run(None, {"patches": patches[None]})]
