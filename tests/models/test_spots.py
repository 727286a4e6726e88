"""Where a model sees a grade or a finding, on synthetic pictures."""

from math import dist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from caselight import CaselightError, Library
from caselight.domain.places import Box
from caselight.domain.state import State
from caselight.features.table import load_extractor
from caselight.features.tuned import load_tuned_network
from caselight.grading.linear import Linear
from caselight.grading.registry import GRADERS
from caselight.images.drawing import draw_fundus
from caselight.images.heat import specks, spots_in
from caselight.models.heat import HeatMaps, Subject
from caselight.models.learnt_findings import LearntFindings
from caselight.models.predictor import Predictor
from tests.spotted_cases import eye_rows, spotted, trained

LESION, MACULA = (0.5, 0.25), (0.5, 0.5)
FLAT = np.ones((300, 300))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    rows = eye_rows(folder := tmp_path_factory.mktemp("spots"), 30)
    for row in rows:
        row["keywords"] = "drusen" if row["maculopathy"] == "present" else "normal macula"
    return trained(folder, rows, "diabetic-eye")


@pytest.fixture
def diseased(tmp_path):
    return spotted(tmp_path, "diseased", 99, lesion=2, macula=1, left=1)


def gap(sighting, place):
    return dist((sighting.spots[0].x, sighting.spots[0].y), place)


def test_each_scale_and_finding_has_its_own_spots(library, diseased):
    own = library.spots(diseased)
    assert (own.name, len(own.spots)) == ("moderate", 1)
    assert gap(own, LESION) < 0.08 < own.spots[0].radius
    assert gap(library.spots(diseased, scale="maculopathy"), MACULA) < 0.08
    assert gap(drusen := library.spots(diseased, finding="drusen"), MACULA) < 0.08
    assert drusen.probability == library.read(diseased)[0].finding_probabilities["drusen"]


def test_spots_are_placed_in_the_frame_whatever_its_border(library, diseased):
    ImageOps.expand(Image.open(diseased).resize((200, 200)), (140, 10, 60, 40)).save(diseased)
    assert gap(library.spots(diseased), (240 / 400, 60 / 250)) < 0.05


def test_a_healthy_picture_has_no_spots_whatever_is_asked(library, diseased, tmp_path):
    healthy = spotted(tmp_path, "healthy", 98, left=1)
    for asked in ({}, {"grade": "moderate"}, {"scale": "maculopathy"}, {"finding": "drusen"}):
        assert library.spots(healthy, **asked).spots == []
    assert "does not see" in library.spots(healthy, finding="drusen").caption
    assert library.spots(diseased, grade="none").spots == []


@pytest.mark.parametrize("grader", sorted(GRADERS.keys() - {"tuned", "starter"}))
def test_every_grader_points_at_the_lesion(grader, diseased, tmp_path):
    rows = eye_rows(tmp_path, 9)
    library = trained(tmp_path, rows, "diabetic-eye", ["maculopathy"], grader=grader)
    assert gap(library.spots(diseased), LESION) < 0.09


def test_a_starter_points_at_the_lesion_before_any_case(library, diseased, tmp_path):
    library.export_starter(starter := tmp_path / "eyes.starter")
    (new := Library(tmp_path / "new")).train(start_from=starter)
    assert new.read(diseased)[0].unchecked
    assert gap(new.spots(diseased), LESION) < 0.08
    assert new.similar_regions(diseased, (0.4, 0.2, 0.6, 0.3)).matches == []


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"grade": "severe"}, "not learnt the grade 'severe'. It knows none, mild, moderate"),
        ({"finding": "glaucoma"}, "not learnt the finding 'glaucoma'. It knows drusen"),
        ({"scale": "haze"}, "no scale 'haze'"),
        ({"grade": "mild", "finding": "drusen"}, "not both"),
    ],
)
def test_what_the_model_does_not_know_is_named(library, diseased, asked, said):
    with pytest.raises(CaselightError, match=said):
        library.spots(diseased, **asked)


def test_a_picture_that_is_refused_has_no_spots(library, tmp_path):
    Image.new("RGB", (99, 99)).save(tmp_path / "black.png")
    for name, said in [("black.png", "has not read"), ("gone.png", "gone.png"), (".", "folder")]:
        with pytest.raises(CaselightError, match=said):
            library.spots(tmp_path / name)


def dotted(*places):
    picture = draw_fundus(0, True, np.random.default_rng(0))
    for x, y in places:
        ImageDraw.Draw(picture).ellipse(Box.around(x * 384, y * 384, 12, 12), "white")
    return picture


def maps_of(extractor, weights, picture):
    findings = LearntFindings(["dot"], Linear({extractor.key: weights[:, None]}, np.zeros(1)))
    return HeatMaps.of(Predictor({}, [extractor], extractor, None, findings=findings), picture)


def test_frozen_features_find_two_like_dots_where_none_was_learnt():
    """One of this extractor's views is mirrored."""
    dino, places = load_extractor("dinov2-small-fine"), [(0.3, 0.72), (0.42, 0.2)]
    learnt, plain = (dino.extract(dotted(*each)).vector for each in ([(0.6, 0.7)], []))
    spots = maps_of(dino, np.float32(learnt - plain), dotted(*places)).spots(Subject("dot", None))
    assert all(min(dist((s.x, s.y), place) for s in spots[:2]) < 0.025 for place in places)


def test_a_tuned_network_points_at_what_it_attends_to():
    def network(direction):
        layers = {"look": direction / 10, "attend": np.full((1, 1), 9), "decide": direction}
        arrays = {f"head.{name}.weight": np.float32(each) for name, each in layers.items()}
        arrays |= {f"head.{name}.bias": np.zeros(1, np.float32) for name in layers}
        return load_tuned_network(
            State({"side": 224, "depth": 4, "tasks": [["findings", 1]]}, arrays)
        )

    blank = network(np.zeros((1, 384)))
    [[learnt], [plain]] = (blank.tokens(blank.square(dotted(*p))) for p in ([(0.59, 0.71)], []))
    change = max(learnt - plain, key=np.linalg.norm)
    maps = maps_of(network(change[None] / np.linalg.norm(change)), np.ones(1), dotted((0.3, 0.4)))
    hottest = maps.spots(Subject("dot", None))[0]
    assert dist((hottest.x, hottest.y), (0.3, 0.4)) < 0.03


@given(st.floats(0.2, 0.8), st.floats(0.2, 0.8), st.floats(0.02, 0.06))
def test_a_hill_of_heat_gets_one_ring_that_holds_most_of_it(x, y, spread):
    down, across = (np.mgrid[:100, :100] + 0.5) / 100
    hill = np.exp(-((across - x) ** 2 + (down - y) ** 2) / (2 * spread**2))
    [spot] = spots_in(hill, FLAT, Box(0.5, 0, 1, 1), shape=2)
    assert dist((spot.x, spot.y), (0.5 + x / 2, y)) < 0.01
    assert 0.6 < spot.weight / hill.sum() < 0.9
    assert spots_in(-hill, FLAT, Box(0, 0, 1, 1), shape=1) == []


def test_a_speck_centres_its_ring_but_neither_a_line_nor_a_far_speck_does():
    picture = Image.new("RGB", (800, 800), (180, 90, 60))
    pen = ImageDraw.Draw(picture)
    pen.line((390, 0, 390, 800), (40, 0, 0), 5)
    pen.ellipse(Box.around(412, 406, 6, 6), (130, 50, 40))
    pen.ellipse(Box.around(460, 400, 6, 6), "white")
    hill = np.exp(-np.square(np.mgrid[:100, :100] - 49.5).sum(axis=0) / 50)
    [spot] = spots_in(hill, specks(picture, whole := Box(0, 0, 1, 1)), whole, shape=1)
    assert dist((spot.x * 800, spot.y * 800), (412, 406)) < 3
