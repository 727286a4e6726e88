import pytest

from caselight.domain.protocol_file import named_scale
from caselight.domain.scale import inferred_scale
from caselight.text.grades import chinese_wording, claims, contradicts_grade, grade_in_keywords


@pytest.mark.parametrize(
    ("scale", "text", "grades"),
    [
        ("cataract", "Mild blurring, suggesting severe cataracts.", {"severe"}),
        ("cataract", "Mild to moderate cataract.", {"mild", "moderate"}),
        ("cataract", "A cataract of moderate density.", {"moderate"}),
        ("cataract", "No severe cataract.", set()),
        ("cataract", "提示中重度白内障", {"moderate", "severe"}),
        ("icdr", "moderate non proliferative retinopathy", {"moderate"}),
        ("icdr", "Severe proliferative diabetic retinopathy.", {"proliferative"}),
        ("icdr", "Mild hypertensive retinopathy, seen by Dr Lee.", set()),
        ("los-angeles", "Reflux oesophagitis (LA-B).", {"B"}),
        ("savary-miller", "Grade 2 esophagitis.", {"II"}),
        ("savary-miller", "Grade II varices.", set()),
    ],
)
def test_a_grade_counts_only_where_it_is_the_scales_disease(scale, text, grades):
    assert {
        g for claim in claims(text, named_scale(scale)) if claim.named for g in claim.grades
    } == grades


@pytest.mark.parametrize("name", ["cataract", "icdr", "los-angeles", "savary-miller"])
def test_a_scales_wording_agrees_with_its_grade_and_contradicts_the_far_end(name):
    scale = named_scale(name)
    for grade in scale.grades:
        for text in (scale.wording[grade], chinese_wording(grade, scale)):
            assert not contradicts_grade(text, grade, scale)
            far_end = scale.grades[0 if scale.rank(grade) > 1 else -1]
            assert contradicts_grade(text, far_end, scale)


def test_an_unnamed_scale_assumes_no_disease():
    scale = inferred_scale(["none", "mild", "severe"])
    assert {
        g for claim in claims("Mild cataract.", scale) if claim.named for g in claim.grades
    } == set()
    assert {g for claim in claims("Grade: mild.", scale) if claim.named for g in claim.grades} == {
        "mild"
    }


def test_a_diagnosis_is_stated_by_its_name_unless_denied():
    scale = inferred_scale(["glaucoma", "myopia", "normal"])
    assert {
        g
        for claim in claims("Glaucoma, no myopia. The macula is normal.", scale)
        if claim.named
        for g in claim.grades
    } == {"glaucoma"}


@pytest.mark.parametrize(
    ("keyword", "grade"),
    [
        ("severe cataract", "severe"),
        ("severe nuclear cataract with suspected glaucoma", "severe"),
        ("family history of severe cataract", None),
        ("family history of glaucoma and severe cataract", None),
        ("mother had severe cataract", None),
        ("rule out severe cataract", None),
        ("r/o severe cataract", None),
        ("cannot exclude severe cataract", None),
        ("?severe cataract", None),
        ("severe cataract?", None),
        ("severe cataract suspected", None),
        ("fellow eye severe cataract", None),
        ("h/o severe cataract", None),
        ("疑似重度白内障", None),
        ("Severe posterior subcapsular cataract in the left eye.", "severe"),
        ("drusen and severe cataract", "severe"),
        ("cataract: severe", "severe"),
        ("severe", "severe"),
        ("左眼重度核性白内障", "severe"),
        ("screen for severe cataract", None),
        ("husband: severe cataract", None),
        ("severe cataract in her aunt", None),
        ("severe cataract removed 2019", None),
        ("severe cataract, operated", None),
        ("severe cataract (2019)", None),
        ("less than severe cataract", None),
        ("< severe cataract", None),
        ("severe cataract or corneal opacity", None),
        ("afraid of severe cataract", None),
        ("may become severe cataract", None),
        ("aunt with severe cataract", None),
        ("重度白内障术后", None),
        ("丈夫重度白内障", None),
    ],
)
def test_only_what_is_stated_of_this_eye_today_is_a_grade(keyword, grade):
    assert grade_in_keywords([keyword], named_scale("cataract")) == grade


def test_a_keyword_that_sets_no_grade_is_still_asked_about():
    scale, keyword = named_scale("cataract"), "severe cataract of long standing"
    assert grade_in_keywords([keyword], scale) is None
    assert contradicts_grade(keyword, "normal", scale)


@pytest.mark.parametrize(
    ("keyword", "grade"),
    [("advanced open angle glaucoma", "glaucoma"), ("screen for glaucoma", None)],
)
def test_a_diagnosis_needs_a_plain_keyword_too(keyword, grade):
    assert grade_in_keywords([keyword], inferred_scale(["glaucoma", "myopia", "normal"])) == grade
