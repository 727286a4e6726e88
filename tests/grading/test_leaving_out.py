import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge as PlainRidge

from caselight.domain.odds import expit
from caselight.grading.base import TrainingPart
from caselight.grading.methods.ridge import Ridge
from caselight.grading.selection import GradedCases
from caselight.models.finding_labels import FindingLabels
from caselight.models.training import findings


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


def test_a_large_librarys_findings_are_those_of_folds_that_share_nothing(monkeypatch):
    rng, count = np.random.default_rng(0), 1200
    table = (rng.random((count, 2)) < 0.3).astype(float)
    vectors = rng.normal(size=(count, 1300)) + table @ rng.normal(0, 0.08, (2, 1300))
    in_use, everyone = np.arange(count) % 10 > 0, np.ones(count, bool)
    cases = GradedCases([vectors], table[:, 0], np.arange(count) // 2, in_use, everyone, (), False)

    def learnt():
        labels = FindingLabels(["a", "b"], table, [])
        found, told = findings.learn_findings(labels, cases, "key", [], {}, 0)
        return expit(found.log_odds.of({"key": vectors})), [each["auc"] for each in told.values()]

    chances, areas = learnt()
    monkeypatch.setattr(findings, "_WORTH_SHARING", count + 1)
    own_chances, own_areas = learnt()
    assert not np.array_equal(chances, own_chances)
    assert chances == pytest.approx(own_chances, abs=0.01)
    assert areas == pytest.approx(own_areas, abs=0.003)
