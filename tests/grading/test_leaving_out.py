import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge as PlainRidge

from caselight.grading.base import TrainingPart
from caselight.grading.methods.ridge import Ridge


def without(vectors, targets, rows):
    ridge = Ridge(ordered=True)
    ridge.regress_without(TrainingPart(vectors, np.zeros(len(vectors))), targets, rows)
    return ridge


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(4, 60), st.floats(0, 5))
def test_rows_that_are_left_out_give_the_fit_that_never_had_them(seed, count, likeness):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(3, 1, (count, 80)) + likeness * rng.normal(size=(count, 1))
    vectors, targets = vectors.astype(np.float16), rng.integers(2, size=(count, 3)).astype(float)
    rows = rng.choice(count, rng.integers(1, count // 2 + 1), replace=False)
    ridge = without(vectors, targets, rows)
    standard = (vectors - ridge.mean_) / ridge.spread_
    plain = PlainRidge(Ridge.penalty).fit(np.delete(standard, rows, 0), np.delete(targets, rows, 0))
    assert ridge.estimate(vectors) == pytest.approx(plain.predict(standard), abs=1e-3)
