"""The drafters' own sums, each against a plain or well-known way to get it."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from caselight.drafting.agreement import Expectation, SharedGrams, grams
from caselight.drafting.incidence import Incidence
from caselight.drafting.similarity import unit
from caselight.drafting.suggestions import Suggester
from caselight.findings.reader import reader_of
from caselight.text.names import Names
from tests.drafting.clinics import PLAIN, case


@pytest.mark.parametrize("density", [0, 0.1, 0.6])
def test_a_sparse_table_sums_as_a_dense_one(density):
    draw = np.random.default_rng(0)
    dense = draw.random((12, 9)) < density
    table = Incidence.of(map(np.flatnonzero, dense), 9)
    weights = draw.random(12) * (draw.random(12) < 0.5)
    assert table.weighted(weights) == pytest.approx(weights @ dense)
    assert table.total([11, 3, 3]).tolist() == dense[[11, 3, 3]].sum(axis=0).tolist()
    assert table.among(np.array([0, 8])).tolist() == dense[:, [0, 8]].sum(axis=1).tolist()
    assert table.transposed().row(8).tolist() == np.flatnonzero(dense[:, 8]).tolist()


def test_keywords_that_are_fitted_together_get_the_chances_that_each_would_alone():
    draw = np.random.default_rng(0)
    embeddings = unit(draw.normal(size=(300, 6)).astype(np.float32))
    odds = 4 * embeddings[:, :2] + draw.logistic(size=(300, 2))
    has = {"moss": odds[:, 0] > 0, "canker": odds[:, 1] > 4, "bark": np.ones(300, bool)}
    cases = [case(n, 0, keywords=tuple(k for k in has if has[k][n])) for n in range(300)]
    suggester = Suggester.learn(cases, embeddings, Names.learn([], []), reader_of(PLAIN))
    chances = [suggester.chances(embedding) for embedding in embeddings[:30]]
    for keyword in ("moss", "canker"):
        alone = LogisticRegression(C=10, tol=1e-6).fit(embeddings, has[keyword])
        expected = alone.predict_proba(embeddings[:30])[:, 1]
        assert [each[keyword] for each in chances] == pytest.approx(expected, abs=0.01)
    assert min(each["bark"] for each in chances) > 0.99


def test_the_likeliest_report_agrees_best_whatever_is_scored_beside_it():
    reports = ["the disc is pink and the macula is flat", "the disc is pale", "_ haze"]
    shared = SharedGrams({gram: 0.5 for text in reports[:2] for gram in grams(text.split())})
    expectation = Expectation(reports, [0.7, 0.2, 0.1], shared)
    texts = [text.split() for text in (*reports[:2], "flat is macula the", "zebra", "")]
    together = expectation.agreements(texts).tolist()
    assert together == sorted(set(together), reverse=True)
    assert together == pytest.approx([expectation.agreements([text])[0] for text in texts])
