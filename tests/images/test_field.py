import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from caselight.images.drawing import draw_fundus
from caselight.images.exposure import why_ungradable
from caselight.images.field import blank_outside_field, crop_to_field
from caselight.images.likeness import alike_pairs, fingerprint

FUNDUS = draw_fundus(0.1, True, np.random.default_rng(0))


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def exported(border):
    """As a camera saves it: with a border, a name, a corner box and an inset picture."""
    frame = ImageOps.expand(FUNDUS, (200, 20, 60, 20), border)
    ImageDraw.floodfill(frame, (201, 21), border)
    pen = ImageDraw.Draw(frame)
    pen.text((8, 120), "SYNTHETIC NAME\n0042", "yellow", font_size=18)
    pen.rectangle((0, 0, 40, 40), "red")
    frame.paste(FUNDUS.crop((120, 120, 250, 250)), (20, 270))
    return frame


@pytest.mark.parametrize("border", [(0, 0, 0), (16, 16, 16), (255, 255, 255)])
def test_borders_text_boxes_and_insets_leave_the_crop_as_it_is(border):
    assert difference(crop_to_field(exported(border), 96), crop_to_field(FUNDUS, 96)) < 4


def test_all_but_the_field_is_blanked():
    blanked = blank_outside_field(exported((0, 0, 0)))
    assert blanked.crop((0, 0, 195, blanked.height)).getbbox() is None
    assert difference(blanked.crop((200, 20, 584, 404)), FUNDUS) < 1


@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 255))
def test_any_frame_gives_a_square(width, height, grey):
    assert crop_to_field(Image.new("RGB", (width, height), (grey,) * 3), 32).size == (32, 32)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (Image.new("RGB", (99, 99)), "black"),
        (ImageEnhance.Brightness(FUNDUS).enhance(0.04), "dark"),
        (Image.new("RGB", (99, 99), (190, 90, 40)), "blank"),
        (Image.new("RGB", (99, 99), "white"), "washed out"),
        (ImageEnhance.Brightness(FUNDUS).enhance(6), "washed out"),
        (Image.blend(FUNDUS, Image.new("RGB", FUNDUS.size, "white"), 0.9), "washed out"),
    ],
)
def test_a_frame_with_nothing_to_judge_is_ungradable(picture, cause):
    assert cause in why_ungradable(picture)


def test_dense_cataracts_are_gradable(shared_data):
    for file in (shared_data / "csdi" / "images").iterdir():
        picture = Image.open(file)
        picture.draft("RGB", (128, 128))
        assert why_ungradable(picture) is None, file.name


def test_a_smaller_brighter_copy_is_alike_and_other_eyes_are_not():
    copy = ImageEnhance.Brightness(FUNDUS.resize((200, 200))).enhance(1.1)
    others = [draw_fundus(0.1, True, np.random.default_rng(seed)) for seed in range(1, 9)]
    prints = [fingerprint(np.asarray(crop_to_field(p, 64)) / 255) for p in (FUNDUS, *others, copy)]
    assert list(alike_pairs(np.stack(prints))) == [(0, 9)]
