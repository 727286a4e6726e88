import json

import numpy as np
import pytest
from safetensors.numpy import load, save

from caselight.domain.state import State
from caselight.grading.base import TrainingPart
from caselight.grading.registry import GRADERS, make_head

pytestmark = pytest.mark.parametrize("name", GRADERS)


def clouds(count, seed=0, features=60):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    steps = np.random.default_rng(9).normal(size=(3, features)).cumsum(axis=0)
    return rng.normal(size=(count, features)) + steps[labels], labels


@pytest.mark.parametrize("ordered", [False, True])
def test_it_grades_new_cases_from_16_bit_features(name, ordered):
    (cases, labels), (new, truth) = clouds(300), clouds(60, seed=1)
    grader = make_head(name, ordered=ordered, n_components=5).grader
    scores = grader.learn(TrainingPart(cases.astype(np.float16), labels)).scores(new)
    assert (scores.argmax(axis=1) == truth).mean() > 0.9


def test_its_nearest_cases_share_the_grade(name):
    (cases, labels), (new, truth) = clouds(90), clouds(30, seed=1)
    grader = make_head(name, n_components=5).grader.learn(TrainingPart(cases, labels))
    queries, points = grader.search_embeddings(new), grader.search_embeddings(cases)
    gaps = np.linalg.norm(queries[:, None] - points, axis=2)
    assert (labels[gaps.argmin(axis=1)] == truth).mean() > 0.9


def test_it_survives_json_and_safetensors(name):
    cases, labels = clouds(45)
    grader = make_head(name, distance="mahalanobis").grader.learn(TrainingPart(cases, labels))
    state = grader.state()
    arrays = {key: np.ascontiguousarray(array) for key, array in state.arrays.items()}
    restored = GRADERS[name].from_state(
        State(json.loads(json.dumps(state.metadata)), load(save(arrays)))
    )
    np.testing.assert_allclose(restored.scores(cases), grader.scores(cases), atol=1e-6)


def test_identical_cases_give_finite_scores(name):
    grader = make_head(name).grader.learn(TrainingPart(np.ones((6, 400)), [0, 1] * 3))
    assert np.isfinite(grader.scores(np.ones((1, 400)))).all()
