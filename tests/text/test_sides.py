import pytest

from caselight.domain.record import Eye
from caselight.text.sides import contradicts_side, own_part, sides_in, with_side, without_sides


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("Drusen OD", {"right"}),
        ("LE: scar", {"left"}),
        ("bilateral drusen", {"both"}),
        ("左眼出血", {"left"}),
        ("Drusas en el ojo derecho", {"right"}),
        ("A bright, upright fold of the mucosa", set()),
    ],
)
def test_sides_are_found_however_they_are_written(text, sides):
    assert sides_in(text) == sides


@pytest.mark.parametrize(
    "report",
    [
        "OD: Drusen. OS: Exudates.",
        "OD: drusen OS: exudates",
        "Left eye\nExudates.\nRight eye\nDrusen.",
        "RE - drusen. LE - exudates.",
        "R: drusen; L: exudates",
        "Drusen in the right eye, exudates in the left eye.",
        "Drusen in the right eye and exudates in the left.",
        "The right eye shows drusen, while the left eye shows exudates.",
        "Drusen OD; exudates OS. Impression: exudates threaten the fovea.",
        "Right fundus: Disc pink. Drusen. Left fundus: Disc pink. Exudates.",
        "Ojo derecho: drusen. Ojo izquierdo: exudates.",
        "右眼：drusen。左眼：exudates。",
    ],
)
def test_each_eye_gets_its_own_part_of_a_report(report):
    right, left = (own_part(report, eye).lower() for eye in (Eye.RIGHT, Eye.LEFT))
    assert ("drusen" in right, "exudates" in right) == (True, False)
    assert ("drusen" in left, "exudates" in left) == (False, True)


@pytest.mark.parametrize(
    ("report", "eye"),
    [
        ("OD: Drusen. OS: Exudates.", None),
        ("Drusen in the right eye.", Eye.LEFT),
        ("More drusen on the right than on the left.", Eye.LEFT),
    ],
)
def test_text_that_cannot_be_tied_to_the_eye_is_left_out(report, eye):
    assert own_part(report, eye) == ""


def test_what_is_said_of_both_eyes_belongs_to_each():
    assert "Media clear" in own_part("OD: Drusen. Media clear in both eyes.", Eye.LEFT)


@pytest.mark.parametrize(
    ("text", "left", "none"),
    [
        ("Drusen OD", "Drusen in the left eye", "Drusen"),
        ("Photograph of the right eye shows drusen", None, "Photograph shows drusen"),
        ("The right macula is flat", None, "The macula is flat"),
        ("Right eye shows drusen", "Left eye shows drusen", "The eye shows drusen"),
        ("Unilateral drusen", "drusen", "drusen"),
        ("右眼可见出血", "左眼可见出血", "可见出血"),
    ],
)
def test_a_side_is_replaced_or_removed_and_the_grammar_holds(text, left, none):
    assert with_side(text, Eye.LEFT) == (left or text.replace("right", "left"))
    assert without_sides(text) == none


def test_a_side_contradicts_unless_the_record_or_keywords_give_it():
    assert contradicts_side("Drusen OD.", Eye.LEFT)
    assert contradicts_side("Drusen OD.", None)
    assert not contradicts_side("Drusen OD.", None, ("right drusen",))
