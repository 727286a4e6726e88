"""The one place that imports ONNX Runtime, so that its telemetry is always off."""

import os
from collections.abc import Mapping
from typing import Any

# The import itself starts an uploader and writes a device id under the home, unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows's trace logging ignores the variable


def onnx_session(graph: bytes, settings: Mapping[str, str], threads: int = 0) -> Any:
    """Returns a session that runs the graph on the processor, by default on every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    for name, value in settings.items():
        options.add_session_config_entry(name, value)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
