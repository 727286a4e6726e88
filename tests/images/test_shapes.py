import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import ConvexHull

from caselight.images.shapes import convex_outline, dilated, eroded, largest_patch


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 24), st.integers(1, 24), st.sampled_from([1, 3, 7]))
def test_shapes_are_those_that_scipy_finds(seed, height, width, stroke):
    rng = np.random.default_rng(seed)
    mask = rng.random((height, width)) < rng.uniform(0, 1.1)
    assert np.array_equal(dilated(mask, stroke), ndimage.maximum_filter(mask, stroke))
    assert np.array_equal(eroded(mask, stroke), ndimage.minimum_filter(mask, stroke))
    labels, count = ndimage.label(mask)
    patch = largest_patch(mask)
    assert np.array_equal(patch, labels == 1 + np.bincount(labels[mask] - 1, minlength=1).argmax())
    if count:
        corners = (np.argwhere(patch.T)[:, None] + [[0, 0], [0, 1], [1, 0], [1, 1]]).reshape(-1, 2)
        hull, outline = (
            corners[ConvexHull(corners).vertices].tolist(),
            convex_outline(patch).tolist(),
        )
        start = hull.index(outline[0])
        assert outline == hull[start:] + hull[:start]
