import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from caselight import Library
from caselight.grading.distances import DISTANCES, distances
from caselight.grading.fisher import FisherGrader
from caselight.grading.ica import ICAGrader
from caselight.grading.methods.ica import infomax
from caselight.grading.pca import PCAGrader

rng = np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(30, 500), (200, 20)])
def test_pca_finds_the_covariances_eigenvectors(shape):
    cases = rng.normal(size=shape) * np.linspace(3, 1, shape[1])
    ours = PCAGrader(8).fit(cases, np.arange(shape[0]) % 2).components_
    theirs = PCA(8, svd_solver="full").fit(cases).components_
    np.testing.assert_allclose(np.abs(ours @ theirs.T), np.eye(8), atol=1e-6)


def test_fisherfaces_finds_the_linear_discriminants():
    labels = np.arange(300) % 3
    cases = rng.normal(size=(300, 6)) * [5, 1, 1, 1, 1, 1] + np.eye(6)[labels + 1] * labels[:, None]
    ours = FisherGrader(6).fit(cases, labels).transform(cases)
    theirs = LinearDiscriminantAnalysis().fit(cases, labels).transform(cases)
    assert ours.shape == (300, 2)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:2, 2:]), np.eye(2), atol=0.01)


def test_fisherfaces_keeps_few_components_where_more_would_overfit():
    labels = np.arange(120) % 2
    cases = rng.normal(size=(120, 1000))
    cases[:, :40] += labels[:, None] * 1.2
    assert FisherGrader().fit(cases, labels).principal_count_ <= 40


def test_infomax_unmixes_known_sources():
    sources = rng.laplace(size=(4, 3000))
    mixtures = rng.normal(size=(4, 4)) @ sources
    likeness = np.abs(np.corrcoef(infomax(mixtures, 0) @ mixtures, sources)[:4, 4:])
    assert sorted(likeness.argmax(axis=1)) == [0, 1, 2, 3]
    assert likeness.max(axis=1).min() > 0.99


def test_ica_is_no_mere_rotation_of_pca():
    shared = rng.exponential(size=2000)
    cases = rng.normal(size=(40, 5)) @ (rng.exponential(size=(5, 2000)) ** 2 + shared)
    labels = np.arange(40) % 2
    ica, pca = (pdist(g(5).fit(cases, labels).transform(cases)) for g in (ICAGrader, PCAGrader))
    assert (ica / pca).std() / (ica / pca).mean() > 0.01


@pytest.mark.parametrize("distance", DISTANCES)
def test_the_grade_is_the_nearest_cases_by_each_distance(distance):
    cases, new = rng.normal(size=(2, 60, 4)) * [9, 3, 1, 0.3]
    labels = np.arange(60) % 6
    plain = PCAGrader().fit(cases, labels)
    places, queries = plain.transform(cases), plain.transform(new)
    options = {"VI": np.linalg.inv(np.cov(places.T))} if distance == "mahalanobis" else {}
    gaps = cdist(queries, places, distance.replace("manhattan", "cityblock"), **options)
    given = PCAGrader(distance=distance).fit(cases, labels).predict(new)
    assert given.tolist() == labels[gaps.argmin(axis=1)].tolist()


def test_the_three_methods_recognise_the_orl_faces(shared_data, tmp_path):
    faces = sorted((shared_data / "orl").glob("s*/*"))
    rows = [f"{f},{f.parent.name},{'train' if int(f.stem) <= 7 else 'test'}" for f in faces]
    table = tmp_path / "faces.csv"
    table.write_text("\n".join(["image,grade,split", *rows]))
    library = Library(tmp_path / "library")
    library.add(table, split="train")
    truths = [face.parent.name for face in faces if int(face.stem) > 7]
    for grader, wanted in {"pca": 0.95, "fisher": 0.92, "ica": 0.90}.items():
        library.train(grader=grader, features="pixels")
        grades = [reading.grade for reading in library.read(table, split="test")]
        assert np.mean(np.array(grades) == truths) >= wanted, grader


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_distances_are_scipys_even_far_from_the_origin(distance):
    points = np.random.default_rng(0).normal(size=(20, 8)) + 1000
    expected = cdist(points, points, distance)
    np.testing.assert_allclose(distances(points, points, distance), expected, 1e-6, 1e-7)
