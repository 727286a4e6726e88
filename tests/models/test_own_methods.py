import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from caselight import CaselightError, Library
from caselight.grading import classifier_file
from tests.coloured_cases import coloured_rows, write_table
from tests.tiny_networks import convolution


def colours(picture):
    return np.asarray(picture.reduce(256)).ravel() / 255


def doubled(cases):
    return 2 * cases


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    table = write_table(folder / "cases.csv", coloured_rows(folder, 10)[::2], ["report"])
    Library(folder / "library").add(table, scale="cataract")
    return folder / "library", coloured_rows(folder, 3, first=30)[::2]


@pytest.fixture
def library(cases, tmp_path):
    return Library(shutil.copytree(cases[0], tmp_path / "library"))


@pytest.fixture
def reads(cases):
    """Checks a library's readings of new patients, and returns their probabilities."""

    def read(library):
        readings = library.read(*(row["image"] for row in cases[1]))
        for reading, row in zip(readings, cases[1], strict=True):
            assert reading.grade == reading.nearest[0].grade == row["grade"]
            assert sum(reading.probabilities.values()) == pytest.approx(1)
        return [reading.probabilities for reading in readings]

    return read


def test_a_network_outlives_its_original_and_a_backup(library, reads, tmp_path, without_torch):
    file = convolution(tmp_path / "my net.onnx")
    model = library.train(features=file, grader="ridge")
    before = reads(library)
    file.unlink()
    assert library.backup(tmp_path / "backup").problems == []
    restored = Library(tmp_path / "restored")
    assert restored.restore(tmp_path / "backup").problems == []
    assert reads(restored) == before
    stored = json.dumps(model.summary) + next(restored.folder.glob("models/*/*.json")).read_text()
    assert tmp_path.name not in stored
    assert restored.erase("p0").new_model == 2

    [copy] = (restored.folder / "weights").iterdir()
    for harm, fault in ((lambda: convolution(copy, seed=1), "damaged"), (copy.unlink, "missing")):
        harm()
        assert [fault in problem for problem in restored.verify()] == [True]
        with pytest.raises(CaselightError, match=f"weights/my_net-.* is {fault}"):
            reads(restored)
    restored.train(features=convolution(file), grader="ridge")
    assert restored.verify() == []


def test_a_training_that_fails_leaves_no_copy(library, tmp_path):
    with pytest.raises(CaselightError, match="no drafter"):
        library.train(
            features=convolution(tmp_path / "net.onnx"), grader=LogisticRegression(), drafter="x"
        )
    assert list((library.folder / "weights").iterdir()) == []


def test_a_function_must_be_handed_over_again_and_be_the_same(library, reads):
    library.train(features=colours, grader="ridge")
    before, elsewhere = reads(library), Library(library.folder)
    assert elsewhere.verify() == []
    with pytest.raises(CaselightError, match=r"function colours.*using=\[function\]"):
        reads(elsewhere)

    def changed(picture):
        return colours(picture) * 1.1

    def rounded(picture):
        return colours(picture).astype(np.float32) * 1.000001

    with pytest.raises(CaselightError, match="give other numbers"):
        reads(Library(library.folder, using=changed))
    assert reads(Library(library.folder, using=[colours, changed])) == before
    reads(Library(library.folder, using=rounded))


def test_a_function_is_never_served_what_it_or_another_gave_before(library):
    class Counting:
        """Is blind to the cases when told so, and gives the same for any other picture."""

        calls, is_blind = 0, False

        def __call__(self, picture):
            is_case = np.asarray(picture)[0, 256:258].any() and picture.getpixel((30, 30))[0]
            self.calls += bool(is_case)
            return np.ones(12) if self.is_blind and is_case else colours(picture)

    def kappa():
        model = library.train(features=function, grader="ridge")
        return model.summary["features"]["grader"], model.summary["grading"]["validation"]["score"]

    function = Counting()
    name, seeing = kappa()
    assert function.calls == 10
    function.is_blind = True
    same_name, blind = kappa()
    assert (same_name, function.calls) == (name, 20)
    assert seeing > 0.8 > blind


def test_a_black_picture_that_a_function_fails_on_stops_no_other(library, cases, tmp_path):
    Image.new("RGB", (128, 128)).save(black := tmp_path / "black.png")
    files = black, cases[1][0]["image"]
    arrays = library.features(*files, features=lambda picture: [1 / float(colours(picture).sum())])
    assert (len(arrays["vectors"]), arrays["left_out"].tolist()) == (1, [str(black)])
    assert "ZeroDivisionError" in arrays["left_out_causes"][0]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda picture: picture.shape, "AttributeError"),
        (lambda picture: None, "not NoneType"),
        (lambda picture: np.ones((3, 3)), r"not the shape \(3, 3\)"),
        (lambda picture: [], "0 numbers"),
        (lambda picture: [np.nan], "NaN"),
        (lambda picture: [1e9], "Scale them"),
        (lambda picture: np.random.default_rng().random(9), "other numbers each time"),
        (lambda picture: [1] * (1 + any(picture.getpixel((30, 30)))), "as many for each"),
        (7, "not a int"),
    ],
)
def test_an_unfit_function_is_refused_with_its_cause(library, function, cause):
    with pytest.raises(CaselightError, match=cause):
        library.train(features=function)


def test_a_pipeline_is_stored_and_is_trained_again_without_being_handed_over(library, reads):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    model = library.train(features=colours, grader=pipeline)
    assert model.summary["grading"]["chosen"].startswith("StandardScaler+LogisticRegression")
    assert not hasattr(pipeline, "classes_")
    elsewhere = Library(library.folder, using=colours)
    assert reads(elsewhere) == reads(library)
    assert elsewhere.erase("p0").new_model == 2
    next((library.folder / "weights").glob("*.skops")).unlink()
    assert ["is missing" in problem for problem in elsewhere.verify()] == [True]


def test_a_users_own_step_runs_only_where_it_was_handed_over(library, reads, monkeypatch):
    pipeline = make_pipeline(FunctionTransformer(doubled), KNeighborsClassifier(1))
    library.train(features="pixels", grader=pipeline)
    before = reads(library)
    monkeypatch.setattr(classifier_file, "_handed", set())  # as in a new process
    with pytest.raises(CaselightError, match=r"uses .*\.doubled.*using=\[classifier\]"):
        reads(Library(library.folder))
    assert reads(Library(library.folder, using=pipeline)) == before


@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        (LinearRegression(), "LinearRegression is neither"),
        (LogisticRegression, "Give an instance"),
        (LogisticRegression(C=-1), "cannot learn from .* 'C' parameter"),
        (KNeighborsClassifier(99), "n_neighbors"),
        (make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression()), "lambda"),
        ("../library.skops", "missing"),
    ],
)
def test_an_unfit_grader_is_refused_with_its_cause(library, grader, cause):
    with pytest.raises(CaselightError, match=cause):
        library.train(features="pixels", grader=grader)
