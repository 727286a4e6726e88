"""A quick first pass over very many points, which keeps a few that are surely the nearest."""

import numpy as np
from numpy.typing import NDArray

from caselight.domain.onnx_graph import RUNTIME_OPS, Graph
from caselight.domain.onnx_session import onnx_session
from caselight.grading.base import Matrix

_BUNDLE = 32  # points that are kept or dropped together
_SLAB = 256 * _BUNDLE  # points whose scores fit the processor's cache


class Sieve:
    """An index that scores each point as q·x − |x|²/2 in 8 bits, a quarter of the memory."""

    def __init__(self, points: Matrix) -> None:
        self._centre = points[:: len(points) // 1000].mean(axis=0, dtype=np.float32)
        slabs = -(-len(points) // _SLAB)
        self._offsets = np.full(slabs * _SLAB, -np.inf, np.float32)
        graph, best = Graph("sieve"), []
        for slab, offsets in enumerate(graph.split("offsets", [*map(str, range(slabs))])):
            rows = points[slab * _SLAB :][:_SLAB].astype(np.float32) - self._centre
            self._offsets[slab * _SLAB :][: len(rows)] = np.einsum("ij,ij->i", rows, rows) / -2
            rows = np.pad(rows, ((0, _SLAB - len(rows)), (0, 0)))
            # Seven bits, so that no processor's paired products overflow.
            steps = np.maximum(np.abs(rows).max(axis=1) / 63, np.float32(1e-20))
            codes = np.rint(rows.T / steps).astype(np.int8)
            scores = graph.op(
                "DynamicQuantizeMatMul", "queries", codes, steps, "", offsets, domain=RUNTIME_OPS
            )
            bundled = graph.op("Reshape", scores, np.array([0, -1, _BUNDLE]))
            best.append(graph.op("ReduceMax", bundled, np.array([-1])))
        model = graph.serialised(["queries", "offsets"], [graph.op("Concat", *best, axis=1)])
        self._session = onnx_session(model, {"session.force_spinning_stop": "1"})

    def shortlists(
        self, queries: Matrix, bundles: int, allowed: NDArray[np.bool_]
    ) -> list[NDArray[np.intp]]:
        """Returns for each query the allowed rows in its best-scoring bundles."""
        allowed = np.pad(allowed, (0, len(self._offsets) - len(allowed)))
        inputs = {
            "queries": (queries - self._centre).astype(np.float32),
            "offsets": np.where(allowed, self._offsets, np.float32(-np.inf)),
        }
        best = self._session.run(None, inputs)[0][..., 0]
        kept = np.sort(np.argpartition(-best, min(bundles, best.shape[1] - 1))[:, :bundles])
        rows = (kept[..., None] * _BUNDLE + np.arange(_BUNDLE)).reshape(len(queries), -1)
        return [each[allowed[each]] for each in rows]
