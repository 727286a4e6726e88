import numpy as np
import pytest

from caselight.grading.distances import distances
from caselight.grading.nearest import NearestIndex


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("count", [300, 21_000], ids=["exact", "sieved"])
def test_it_finds_the_nearest_allowed_points(count, distance):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(count, 24)) * np.geomspace(3, 0.3, 24) + 1).astype(np.float32)
    queries, allowed = points[:10] + np.float32(0.1), rng.random(count) < 0.5
    truth = np.where(allowed, distances(queries, points, distance), np.inf)
    found = NearestIndex(points, distance).search(queries, 5, allowed)
    for (rows, gaps), all_gaps in zip(found, truth, strict=True):
        assert rows.tolist() == np.argsort(all_gaps)[:5].tolist()
        np.testing.assert_allclose(gaps, all_gaps[rows])


def test_it_gives_fewer_where_fewer_are_allowed():
    points = np.random.default_rng(0).normal(size=(21_000, 4))
    [(rows, _)] = NearestIndex(points).search(points[:1], 5, np.arange(21_000) == 20_999)
    assert rows.tolist() == [20_999]
