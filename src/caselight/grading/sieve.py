"""A quick first pass over very many points, which keeps a few that are surely the nearest."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from caselight.grading.base import Matrix

_OPS = "com.microsoft"
_BUNDLE = 32  # points that are kept or dropped together
_SLAB = 256 * _BUNDLE  # points whose scores fit the processor's cache


class Sieve:
    """Scores every point as q·x − |x|²/2 in 8 bits, which reads a quarter of the memory."""

    def __init__(self, points: Matrix) -> None:
        self._centre = points[:: len(points) // 1000].mean(axis=0, dtype=np.float32)
        slabs = -(-len(points) // _SLAB)
        self._offsets = np.full(slabs * _SLAB, -np.inf, np.float32)
        constants = {"shape": np.array([0, -1, _BUNDLE]), "last": np.array([-1])}
        each = [f"offsets{slab}" for slab in range(slabs)]
        nodes = [helper.make_node("Split", ["offsets"], each, num_outputs=slabs)]
        for slab in range(slabs):
            rows = points[slab * _SLAB :][:_SLAB].astype(np.float32) - self._centre
            self._offsets[slab * _SLAB :][: len(rows)] = np.einsum("ij,ij->i", rows, rows) / -2
            rows = np.pad(rows, ((0, _SLAB - len(rows)), (0, 0)))
            # Seven bits, so that no processor's paired products overflow.
            steps = np.maximum(np.abs(rows).max(axis=1) / 63, np.float32(1e-20))
            constants[f"codes{slab}"] = np.rint(rows.T / steps).astype(np.int8, order="C")
            constants[f"steps{slab}"] = steps
            factors = ["queries", f"codes{slab}", f"steps{slab}", "", each[slab]]
            nodes += [
                helper.make_node("DynamicQuantizeMatMul", factors, [f"all{slab}"], domain=_OPS),
                helper.make_node("Reshape", [f"all{slab}", "shape"], [f"bundled{slab}"]),
                helper.make_node("ReduceMax", [f"bundled{slab}", "last"], [f"best{slab}"]),
            ]
        nodes.append(
            helper.make_node("Concat", [f"best{s}" for s in range(slabs)], ["best"], axis=1)
        )
        ends = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("queries", "offsets", "best")
        ]
        stored = [numpy_helper.from_array(constants.pop(name), name) for name in list(constants)]
        graph = helper.make_graph(nodes, "sieve", ends[:2], ends[2:], stored)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_OPS, 1)]
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString(),
            options,
            providers=["CPUExecutionProvider"],
        )

    def shortlists(
        self, queries: Matrix, bundles: int, allowed: NDArray[np.bool_]
    ) -> list[NDArray[np.intp]]:
        allowed = np.pad(allowed, (0, len(self._offsets) - len(allowed)))
        inputs = {
            "queries": (queries - self._centre).astype(np.float32),
            "offsets": np.where(allowed, self._offsets, np.float32(-np.inf)),
        }
        best = self._session.run(None, inputs)[0][..., 0]
        kept = np.sort(np.argpartition(-best, min(bundles, best.shape[1] - 1))[:, :bundles])
        rows = (kept[..., None] * _BUNDLE + np.arange(_BUNDLE)).reshape(len(queries), -1)
        return [each[allowed[each]] for each in rows]
