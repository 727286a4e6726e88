import pytest

from caselight.domain.record import Record, Sex
from caselight.text.demographics import ages_in, sexes_in, without_demographics
from caselight.text.details import has_detail, without_asides
from caselight.text.names import Names


@pytest.mark.parametrize(
    "clause",
    [
        "MRN A-4471",
        "seen on 3/4/2021",
        "seen in March",
        "the ratio is 0.7",
        "a lesion of three millimetres",
        "ranges over ３ｍｍ",
        "طولها ٣ مم",
        "病灶约三毫米",
        "history of gout",
        "HİSTORY OF GOUT",
        "known diabetic on insulin",
        "unchanged since the last visit",
        "she noticed floaters",
        "有高血压病史",
    ],
)
def test_ids_dates_measurements_and_history_are_details(clause):
    assert has_detail(clause)


@pytest.mark.parametrize(
    "clause",
    [
        "a T2 bright lesion",
        "grade 3 varices",
        "L4-L5 disc",
        "diabetic retinopathy",
        "血管2级分支可见",
    ],
)
def test_clinical_terms_with_digits_are_no_details(clause):
    assert not has_detail(clause)


@pytest.mark.parametrize(
    ("sentence", "plain"),
    [
        ("There is a 5 mm erosion.", "There is an erosion."),
        ("A polyp measuring 3 x 4 mm is seen (arrow).", "A polyp is seen."),
        ("The Z-line is at 40 cm.", "The Z-line is at 40 cm."),
    ],
)
def test_a_measurement_is_cut_out_only_where_the_sentence_survives(sentence, plain):
    assert without_asides(sentence) == plain


@pytest.mark.parametrize(
    ("text", "age", "sex", "plain"),
    [
        ("A 43-year-old white female with drusen", 43, Sex.FEMALE, "A patient with drusen"),
        ("A 67 yo man with white spots", 67, Sex.MALE, "A patient with white spots"),
        ("患者女，67岁，视盘清晰", 67, Sex.FEMALE, "视盘清晰"),
    ],
)
def test_age_sex_and_skin_colour_are_found_and_removed(text, age, sex, plain):
    assert (ages_in(text), sexes_in(text), without_demographics(text)) == ({age}, {sex}, plain)


def test_a_patient_called_white_does_not_take_the_colour_from_everyone():
    record = Record(name="WHITE^Zanele")
    names = Names.learn([record], ["There is a white haze over the disc."])
    assert not names.likely_in("There is a white haze", Record())
    assert names.likely_in("White shows a haze", record)
    assert names.likely_in("a haze in zanele", Record())


def test_eponyms_headings_and_abbreviations_are_no_names():
    names = Names.learn([], ["The mucosa is pale and there is a ring at the junction."])
    for clause in ("Short Barrett's segment", "Optic Disc: pink", "Axial FLAIR MRI", "Roth spots"):
        assert not names.likely_in(clause, Record())
