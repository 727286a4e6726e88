"""A photograph that cannot be judged is never a healthy eye."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from caselight import CaselightError, Library
from caselight.domain.protocol_file import named_protocol
from caselight.domain.reading import Prediction, Reading, Status
from caselight.domain.state import State
from caselight.images.clarity import MEASURES, NARROWNESS, clarity_of
from caselight.images.drawing import draw_esophagus, draw_fundus, draw_retina, draw_stomach
from caselight.intake.entry import Entry
from caselight.models.extraction import extract
from caselight.models.quality import Quality
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model
from caselight.models.training.checks import narrowness_check
from tests.coloured_cases import write_table
from tests.spotted_cases import ON_PIXELS, eye_rows, trained

SIZE = (200, 200)


def retina(level, seed):
    return draw_retina(level, False, True, False, np.random.default_rng(seed)).resize(SIZE)


def half_covered(picture):
    picture = picture.copy()
    ImageDraw.Draw(picture).rectangle((0, 0, picture.width, picture.height // 2), "black")
    return picture


def grainy(picture):
    """A fault that no spoilt copy has."""
    pixels = np.asarray(picture)
    grain = np.random.default_rng(0).uniform(0.93, 1.07, (*pixels.shape[:2], 1))
    return Image.fromarray((pixels * grain).clip(0, 255).astype(np.uint8))


MISHAPS = {
    "out of focus": lambda picture: picture.filter(ImageFilter.BoxBlur(picture.height / 50)),
    "too dark": lambda picture: ImageEnhance.Brightness(picture).enhance(0.22),
    "in shadow": half_covered,
    "glare": lambda picture: picture.point(lambda value: 140 + value * 0.45 if value > 3 else 0),
}


def saved(picture, folder, name):
    picture.save(file := folder / f"{name}.png", compress_level=1)
    return file


@pytest.fixture(scope="module")
def screening(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screening")
    rows = [
        {
            "image": saved(retina(3 * (number % 2), number), folder, number),
            "patient": f"p{number}",
            "retinopathy": ("none", "severe")[number % 2],
        }
        for number in range(24)
    ]
    return trained(folder, rows, "diabetic-eye")


@pytest.fixture
def library(screening, tmp_path):
    return Library(shutil.copytree(screening.folder, tmp_path / "library"), by="Ana")


def read(library, picture, folder, **options):
    return library.read(saved(picture, folder, "new"), **options)[0]


@pytest.mark.parametrize("fault", MISHAPS)
def test_a_spoilt_healthy_eye_gets_no_grade_and_the_reason(screening, tmp_path, fault):
    reading = read(screening, MISHAPS[fault](retina(0, 99)), tmp_path, eye="right", by_visit=True)
    assert (reading.status, reading.grade, reading.draft) == ("ungradable", None, None)
    assert fault in reading.reason
    assert reading.outcome.action == ("refer" if reading.refer else "retake")


def test_a_dense_cataract_is_ungradable_in_a_retinopathy_library(screening, tmp_path):
    reading = read(screening, draw_fundus(1, True, np.random.default_rng(0)), tmp_path)
    assert reading.status == "ungradable"
    assert "something clouds the view" in reading.reason


def test_a_slight_softness_passes(screening, tmp_path):
    soft = retina(0, 99).filter(ImageFilter.GaussianBlur(0.3))
    assert read(screening, soft, tmp_path).grade == "none"


def test_a_stored_image_is_judged_as_a_new_one_is(library, tmp_path):
    file = saved(MISHAPS["out of focus"](retina(0, 99)), tmp_path, "new")
    library.add(file)
    with library.opened() as store:
        stored = store.images.path(store.ask(lambda db: db.cases.all())[-1].image)
        reader = Reader(store, load_model(store))
        first, cached = (reader.read_stored(Entry("", stored)) for _ in range(2))
    assert first.reason == cached.reason == library.read(file)[0].reason is not None


def test_a_foreign_picture_is_still_out_of_scope(screening, tmp_path):
    grain = np.random.default_rng(0).integers(0, 90, (25, 25), np.uint8)
    assert read(screening, Image.fromarray(grain).resize(SIZE), tmp_path).status == "out_of_scope"


def test_a_foreign_picture_with_nothing_in_it_is_ungradable(screening, tmp_path):
    fog = Image.linear_gradient("L").point(lambda value: 80 + value // 4)
    assert read(screening, fog, tmp_path).status == "ungradable"


@pytest.mark.parametrize(
    ("grade", "chance", "refer", "keeps_grade"),
    [("severe", 0.95, True, True), ("severe", 0.5, True, False), ("mild", 0.9, True, False),
     ("none", 0.0, False, False)],
)  # fmt: skip
def test_a_poor_picture_keeps_its_referral(screening, tmp_path, grade, chance, refer, keeps_grade):
    with screening.opened() as store:
        quality = replace(load_model(store).predictor.quality, keeps_plain_grades=True)
    image = extract([quality.extractor], saved(half_covered(retina(3, 99)), tmp_path, "new"))
    grades = {"retinopathy": Prediction(grade, {}, (), {})}
    reading = Reading("", Status.READ, grade=grade, grades=grades, refer=refer)
    reading = replace(reading, refer_probability=chance)
    after = quality.review(reading, image, named_protocol("diabetic-eye").protocol())
    assert (bool(after.refer), after.grade) == (refer, grade if keeps_grade else None)
    assert "in shadow" in (after.warnings[0] if keeps_grade else after.reason)


def test_what_doctors_mark_ungradable_is_learnt_and_erased_with_them(library, tmp_path):
    assert read(library, grainy(retina(0, 99)), tmp_path).status == "read"
    files = [saved(grainy(retina(0, 50 + n)), tmp_path, f"grainy-{n}") for n in range(6)]
    rows = [{"image": f, "patient": f.stem, "retinopathy": "U"} for f in files[1:5]]
    library.add(write_table(tmp_path / "marked.csv", rows))
    for file in (files[0], files[5]):
        row = {"image": file, "patient": file.stem, "eye": "right"}
        [number] = library.queue(write_table(tmp_path / "visit.csv", [row])).visits
        ungradable = {"sites": {"right": {"gradable": False}}}
        visit = library.edit(number, library.visit(number).revision, changes=ungradable)
        library.sign(number, visit.revision, confirmed=True)
    model = library.train(**ON_PIXELS)
    assert (model.summary["quality"]["marked"], model.summary["quality"]["marked_found"]) == (6, 6)
    assert read(library, grainy(retina(0, 99)), tmp_path).status == "ungradable"
    assert read(library, retina(0, 99), tmp_path).status == "read"
    assert library.erase("grainy-0").models == [model.number]


@pytest.mark.parametrize(
    ("protocol", "grades", "draw"),
    [("cataract", ("normal", "severe"), 0), ("cataract", ("normal", "severe"), 1), (None, "AB", 4)],
)
def test_haze_is_a_finding_in_a_cataract_library(tmp_path, protocol, grades, draw):
    """These draws' few spoilt copies do not teach that half a field is in shadow."""

    def eye(haze, seed):
        return draw_fundus(haze, True, np.random.default_rng(1000 * draw + seed)).resize(SIZE)

    rows = [
        {"image": saved(eye(0.8 * (n % 2), n), tmp_path, n), "patient": n, "grade": grades[n % 2]}
        for n in range(16)
    ]
    library = trained(tmp_path, rows, protocol)
    assert read(library, eye(0.9, 99), tmp_path).grade == grades[1]
    assert "in shadow" in read(library, half_covered(eye(0, 99)), tmp_path).reason


def test_a_still_of_an_organ_with_no_grade_is_not_poor_for_that(tmp_path):
    random, rows = np.random.default_rng(0), []
    for n in range(17):
        stills = {"esophagus": draw_esophagus(n % 2 * 2, random), "stomach": draw_stomach(random)}
        for organ, still in stills.items():
            file = saved(still.resize(SIZE), tmp_path, f"{n}-{organ}")
            rows.append({"image": file, "patient": n, "organ": organ, "grade": "AC"[n % 2]})
    library = trained(tmp_path, rows[:-2], "upper-endoscopy")
    assert library.info()["training"]["quality"]["limits"]
    assert library.read(rows[-1]["image"])[0].status == "read"


@pytest.mark.parametrize(("patients", "why"), [(6, "15 patients"), (18, "192 pixels")])
def test_a_library_that_cannot_teach_quality_says_so_and_reads(tmp_path, patients, why):
    rows = eye_rows(tmp_path / "images", patients)
    library = trained(tmp_path, rows, "diabetic-eye")
    assert why in library.info()["training"]["quality"]["why"]
    assert library.read(rows[0]["image"])[0].status == "read"


def test_on_real_photographs_few_good_ones_are_refused_and_few_spoilt_ones_pass(
    shared_data, tmp_path
):
    with (shared_data / "rahim" / "cases.csv").open() as table:
        rows = list({row["patient"]: row for row in csv.DictReader(table)}.values())
    rows = [row | {"image": shared_data / "rahim" / row["image"]} for row in rows]
    library = trained(tmp_path, rows[:64], "diabetic-eye")
    assert len(set(library.info()["training"]["quality"]["limits"].values())) > 1
    good = [row["image"] for row in rows[64:96]]
    assert sum(reading.status != "read" for reading in library.read(*good)) <= 2
    spoilt = [
        saved(mishap(Image.open(file).reduce(4)), tmp_path, f"{file.stem} {name}")
        for file in good[:5]
        for name, mishap in MISHAPS.items()
    ]
    assert sum(reading.grade in ("none", "mild") for reading in library.read(*spoilt)) <= 1


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 255), st.integers(0, 255))
def test_any_picture_has_finite_measures(width, height, ground, patch):
    picture = Image.new("RGB", (width, height), (ground,) * 3)
    ImageDraw.Draw(picture).ellipse((0, 0, width / 2, height), (patch, patch // 2, 0))
    measures = clarity_of(picture)
    assert measures.shape == (MEASURES,)
    assert np.isfinite(measures).all()


@pytest.mark.parametrize(
    ("about", "arrays"),
    [
        ({"extractor": "clarity-0"}, {}),
        ({"checks": ["dust"]}, {}),
        ({"checks": "blur"}, {}),
        ({"checks": []}, {}),
        ({"keeps": None}, {}),
        ({"hazy_grades": [[]]}, {}),
        ({}, {"weights": np.ones((1, MEASURES + 1))}),
        ({}, {"offsets": np.array([np.nan])}),
        ({}, {"offsets": np.array([True])}),
    ],
)
def test_a_state_that_does_not_fit_is_refused(about, arrays):
    sound = Quality(("blur",), np.ones((1, MEASURES)), np.zeros(1), ("severe",)).state()
    assert Quality.from_state(sound).hazy_grades == ("severe",)
    with pytest.raises(CaselightError, match="rain again"):
        Quality.from_state(State(sound.metadata | about, sound.arrays | arrays))


@pytest.mark.parametrize(
    ("own", "new", "is_refused"),
    [
        ([1] * 16, 2, True),
        ([1] * 15 + [2], 2, True),
        ([1] * 594 + [2] * 6, 2, True),
        ([1] * 16, 16 / 9, False),
        ([2] * 16, 2, False),
        ([1] * 8 + [2] * 8, 2, False),
    ],
)
def test_a_narrow_field_is_refused_unless_such_are_usual(own, new, is_refused):
    measures = np.zeros((len(own), MEASURES))
    measures[:, NARROWNESS] = np.log(own)
    check = narrowness_check(measures, np.ones(len(own), bool))
    frame = Image.new("RGB", (round(180 * new), 180), "salmon")
    assert (check.weights @ clarity_of(frame) + check.offsets > 0).tolist() == [is_refused]
