"""Finding the like of a marked region, on synthetic pictures."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from caselight import CaselightError, Library
from caselight.domain.identity import Identity
from caselight.domain.places import Box
from caselight.models.reading import case_extremes
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model
from tests.blotted_cases import COLOURS, blotted, blotted_rows, holds
from tests.coloured_cases import ON_PIXELS, write_table


def library_of(folder, rows, **options):
    library = Library(folder / "library")
    library.add(write_table(folder / "cases.csv", rows, without=["box"]))
    library.train(**ON_PIXELS | options)
    return library


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """More than are looked at. Cases 1 and 3 are one patient's."""
    rows = blotted_rows(tmp_path_factory.mktemp("blots"), 60)
    rows[2]["patient"] = rows[0]["patient"]
    return rows


@pytest.fixture(scope="module")
def trained(rows, tmp_path_factory):
    return library_of(tmp_path_factory.mktemp("regions"), rows)


@pytest.fixture
def few(rows, tmp_path):
    return library_of(tmp_path, rows[:6])


def cases_like(library, row, **options):
    return {
        each.case for each in library.similar_regions(row["image"], row["box"], **options).matches
    }


@pytest.mark.parametrize("grade", COLOURS)
def test_a_blot_finds_blots_of_its_colour_wherever_they_lie(trained, rows, grade, tmp_path):
    new = blotted(tmp_path, 99, grade)
    matches = trained.similar_regions(new["image"], new["box"]).matches
    assert [each.grade for each in matches] == [grade] * 5
    assert all(holds(each.box, rows[each.case - 1]["box"]) for each in matches)
    assert matches == sorted(matches, key=lambda each: -each.similarity)


def test_dinov2_finds_them_too(rows, tmp_path):
    library = library_of(tmp_path, rows[:6], features="dinov2-small")
    new = blotted(tmp_path, 99, "severe")
    matches = library.similar_regions(new["image"], new["box"]).matches[:3]
    assert {each.case for each in matches} == {2, 4, 6}
    assert all(holds(each.box, rows[each.case - 1]["box"]) for each in matches)


def test_no_case_of_the_patient_is_found_nor_of_anyone_with_this_picture(few, rows, tmp_path):
    assert cases_like(few, blotted(tmp_path, 99, "mild"), patient="p0") == {2, 4, 5, 6}
    assert cases_like(few, rows[0]) == {2, 4, 5, 6}
    Image.open(rows[0]["image"]).save(copy := tmp_path / "copy.bmp")
    assert cases_like(few, rows[0] | {"image": copy}, patient="p1") == {4, 5, 6}


def test_an_open_search_follows_the_library(few, tmp_path, monkeypatch):
    monkeypatch.setattr(case_extremes, "_MOST_COMPUTED", 1)
    marked, *added = (blotted(tmp_path, seed, "mild") for seed in (99, 98, 97))
    with few.opened() as store:
        search = Reader(store, load_model(store)).regions

        def found():
            result = search.find(tmp_path / "99.png", marked["box"], Identity(None))
            return {each.case for each in result.matches if each.grade == "mild"}, result.waiting

        assert found() == ({1, 3, 5}, 0)
        few.retire(5)
        few.erase("p0")
        few.add(write_table(tmp_path / "more.csv", added, without=["box"]))
        assert [found(), found()] == [({8}, 1), ({7, 8}, 0)]


def test_a_lost_cache_and_a_damaged_image_leave_the_other_cases(few, rows, tmp_path):
    with few.opened() as store:
        store.images.path(store.ask(lambda db: db.cases.get(5)).image).unlink()
    new = blotted(tmp_path, 99, "mild")
    assert cases_like(few, new) == {1, 2, 3, 4, 6}
    shutil.rmtree(few.folder / "cache")
    assert cases_like(few, new) == {1, 2, 3, 4, 6}


@pytest.mark.parametrize(
    ("region", "said"),
    [
        ((0.1, 0.2, 0.3), "four numbers"),
        ("abcd", "four numbers"),
        (None, "four numbers"),
        ((100, 80, 140, 120), "fractions"),
        ((0.4, float("nan"), 0.5, 0.5), "fractions"),
        ((0.5, 0.4, 0.4, 0.5), "left must be less than right"),
        ((0, 0, 1, 1), "smaller"),
        ((0.01, 0.4, 0.1, 0.5), "outside"),
    ],
)
def test_a_bad_region_is_refused_with_the_cause(trained, rows, region, said):
    with pytest.raises(CaselightError, match=said):
        trained.similar_regions(rows[0]["image"], region)


@pytest.fixture(scope="module")
def search(trained):
    with Library(trained.folder).opened() as store:
        yield Reader(store, load_model(store)).regions


@given(*[st.floats(0, 1)] * 4)
@settings(max_examples=25)
def test_any_region_is_refused_or_gets_boxes_in_the_frame(search, rows, x, y, other_x, other_y):
    (left, right), (top, bottom) = sorted([x, other_x]), sorted([y, other_y])
    with suppress(CaselightError):
        box = Box.checked((left, top, right, bottom))
        matches = search.find(Path(rows[0]["image"]), box, Identity(None)).matches
        assert len(matches) == 5
        assert all(each.box == each.box.clipped() and abs(each.similarity) <= 1 for each in matches)
