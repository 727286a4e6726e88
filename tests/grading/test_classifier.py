import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from caselight import CaselightError
from caselight.grading.base import TrainingPart
from caselight.grading.classifier import ClassifierGrader, label_of


def blobs(grades, seed):
    labels = np.arange(60) % grades
    cases = np.random.default_rng(seed).random((60, 6)) + 3 * np.eye(6)[labels]
    return cases.astype(np.float16), labels


@pytest.mark.parametrize("grades", [2, 3])
@pytest.mark.parametrize(
    "classifier",
    [
        SVC(decision_function_shape="ovo"),
        RandomForestClassifier(5),
        HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5),
        KNeighborsClassifier(),
        MultinomialNB(),
        OutputCodeClassifier(GaussianNB(), code_size=4),
        make_pipeline(FunctionTransformer(np.log1p), SelectKBest(k=4), LogisticRegression()),
        make_pipeline(StandardScaler(), GridSearchCV(SVC(), {"C": [1, 9]}, cv=GroupKFold(2))),
    ],
    ids=label_of,
)
def test_a_classifier_grades_and_is_the_same_when_opened_again(classifier, grades):
    grader = ClassifierGrader(classifier).learn(TrainingPart(*blobs(grades, 0), np.arange(60) // 2))
    cases, labels = blobs(grades, 1)
    assert (grader.scores(cases).argmax(axis=1) == labels).mean() > 0.9
    opened = ClassifierGrader.from_state(grader.state())
    assert np.array_equal(opened.scores(cases), grader.scores(cases))
    assert np.array_equal(opened.search_embeddings(cases), grader.search_embeddings(cases))


def test_the_seed_holds_and_nothing_is_cached_on_disk(tmp_path):
    forest = make_pipeline(StandardScaler(), RandomForestClassifier(3), memory=str(tmp_path))
    cases, labels = blobs(3, 0)[0], np.arange(60) // 30
    first, again, other = (
        ClassifierGrader(forest, random_state=seed).learn(TrainingPart(cases, labels)).scores(cases)
        for seed in (1, 1, 2)
    )
    assert (np.array_equal(first, again), np.array_equal(first, other)) == (True, False)
    assert list(tmp_path.iterdir()) == []


def test_one_that_scores_otherwise_than_it_did_is_not_used(monkeypatch):
    state = ClassifierGrader(GaussianNB()).learn(TrainingPart(*blobs(3, 0))).state()
    monkeypatch.setattr(
        GaussianNB, "predict_proba", lambda self, cases: np.eye(3)[[0] * len(cases)]
    )
    with pytest.raises(CaselightError, match="other scores than when it was trained"):
        ClassifierGrader.from_state(state)
