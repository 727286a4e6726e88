"""Finding the nearest cases: exactly among thousands, and by an 8-bit sieve among more."""

import numpy as np
from numpy.typing import NDArray

from caselight.grading.base import Matrix
from caselight.grading.distances import distances, unit_rows

_OPS = "com.microsoft"
_WORTH_A_SIEVE = 20_000
_BUNDLE = 32  # points that the sieve keeps or drops together
_SLAB = 256 * _BUNDLE  # points whose scores fit the processor's cache
_SPARE_BUNDLES = 3  # for each case wanted, to make up for rounding


class NearestIndex:
    def __init__(self, points: Matrix, distance: str = "euclidean") -> None:
        self.points, self.distance = points, distance
        sieved = len(points) >= _WORTH_A_SIEVE and distance != "manhattan"
        self._sieve = _Sieve(self._euclidean(points)) if sieved else None

    def search(
        self, queries: Matrix, count: int, allowed: NDArray[np.bool_]
    ) -> list[tuple[NDArray[np.intp], Matrix]]:
        """For each query, the rows of the nearest allowed points and their exact distances."""
        if self._sieve:
            bundles = count * _SPARE_BUNDLES + 1
            shortlists = self._sieve.shortlists(self._euclidean(queries), bundles, allowed)
        else:
            shortlists = [np.flatnonzero(allowed)] * len(queries)
        found = []
        for query, rows in zip(queries, shortlists, strict=True):
            gaps = distances(query[None], self.points[rows], self.distance)[0]
            order = np.argsort(gaps, kind="stable")[:count]
            found.append((rows[order], gaps[order]))
        return found

    def _euclidean(self, points: Matrix) -> Matrix:
        return unit_rows(points) if self.distance == "cosine" else points


class _Sieve:
    """Scores every point as q·x − |x|²/2 in 8 bits, which reads a quarter of the memory."""

    def __init__(self, points: Matrix) -> None:
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper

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
