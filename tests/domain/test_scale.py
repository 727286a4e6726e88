import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol_file import named_scale
from caselight.domain.scale import Scale, inferred_scale


@pytest.mark.parametrize(
    ("scale", "typed", "grade"),
    [
        ("savary-miller", "Grade II", "II"),
        ("savary-miller", "grade 2", "II"),
        ("Savary Miller", " iii ", "III"),
        ("los-angeles", "LA-B", "B"),
        ("los-angeles", "LA grade C", "C"),
        ("icdr", "2.0", "moderate"),
        ("icdr", "PDR", "proliferative"),
        ("cataract", "SEVERE", "severe"),
        ("-1,0,1", "-1", "-1"),
    ],
)
def test_grades_are_understood_as_people_type_them(scale, typed, grade):
    assert named_scale(scale).parse(typed) == grade


def test_a_grade_off_the_scale_is_refused_with_the_choices():
    with pytest.raises(InvalidValueError, match=r"'V' in row 12 .* \(normal, I, II, III, IV\)"):
        named_scale("savary-miller").parse("V", "row 12")


def test_a_grade_is_never_taken_from_another_scale():
    assert named_scale("los-angeles").find("II") is None


@given(st.data())
@pytest.mark.parametrize(
    "grades", ["none,mild,moderate,severe", "normal,I,II,III", "0,1,2,10", "Grade A,Grade B"]
)
def test_a_plain_order_is_found_and_no_disease_is_assumed(grades, data):
    scale = inferred_scale(data.draw(st.permutations(grades.split(","))))
    assert (scale.grades, scale.ordered, scale.disease) == (tuple(grades.split(",")), True, None)


@pytest.mark.parametrize("grades", ["normal,glaucoma,cataract", "s1,s2,s10", "mild,2", "I,II,X"])
def test_other_grades_get_no_order(grades):
    assert not inferred_scale(grades.split(",")).ordered


@pytest.mark.parametrize("name", ["cataract", "icdr", "los-angeles", "savary-miller"])
def test_a_built_in_scale_words_every_grade(name):
    scale = named_scale(name)
    assert tuple(scale.wording) == scale.grades
    assert Scale.from_json(scale.to_json()) == scale
