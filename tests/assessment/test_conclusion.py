import datetime
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.assessment.conclusion import conclude
from caselight.assessment.conflicts import beyond_the_rules, grade_conflicts
from caselight.assessment.keywords import read_keywords
from caselight.domain.decisions import Decisions, SiteNotes
from caselight.domain.protocol_file import ProtocolSource, named_protocol
from caselight.domain.reading import Prediction, Reading, Status
from caselight.domain.record import Eye, Record
from caselight.domain.scale import listed_scale
from caselight.domain.visit import Visit, VisitImage

EYES = named_protocol("diabetic-eye").protocol()
NHS = named_protocol("nhs-diabetic-eye").protocol()
GUT = named_protocol("upper-endoscopy").protocol("savary-miller")
SPARING = "non-centre-involving macular oedema"
REFUSED = Reading("", Status.UNGRADABLE, "It is black.")


def findings_in(keywords, protocol=EYES):
    return read_keywords(keywords, {}, Record(), protocol).findings


def read_as(grade, refer=None, site=None, **others):
    grades = {key: Prediction(each, {}, (), {}) for key, each in others.items()}
    return Reading("", Status.READ, grade=grade, grades=grades, refer=refer, predicted_site=site)


def concluded(protocol, *images, notes=()):
    """Each image is its eye or organ, and its reading."""
    held = tuple(
        VisitImage(
            at, str(at), "", *((site, None) if protocol.paired else (None, site)), None, read
        )
        for at, (site, read) in enumerate(images)
    )
    record = Record("0042", date=datetime.date(2024, 3, 5))
    return conclude(Visit(1, record, held, Decisions(tuple(notes))), protocol, has_model=False)


def one_eye(protocol=EYES, reading=None, **said):
    reading = reading or read_as(protocol.scale.grades[0])
    return concluded(protocol, (Eye.LEFT, reading), notes=[SiteNotes((0,), **said)])


def test_two_fields_of_one_eye_give_one_grade_one_text_and_an_outcome():
    fields = [(Eye.RIGHT, read_as("none", maculopathy="absent")), (Eye.RIGHT, read_as("moderate"))]
    conclusion = concluded(EYES, *fields, (Eye.LEFT, REFUSED))
    assert [part.text for part in conclusion.parts] == [
        "Moderate non-proliferative diabetic retinopathy. No diabetic maculopathy.",
        "The images do not allow a grade.",
    ]
    outcome = conclusion.outcome
    assert (outcome.action, outcome.due) == ("refer", datetime.date(2024, 6, 4))
    assert outcome.because == "Moderate non-proliferative diabetic retinopathy in the right eye."
    assert conclusion.coverage == (
        "Assessed: right eye (retinopathy, maculopathy; 2 images). "
        "Not assessed: left eye (ungradable)."
    )


@pytest.mark.parametrize(
    ("protocol", "grade", "maculopathy", "action", "days"),
    [
        (EYES, "mild", "absent", "rescreen", 365),
        (EYES, "none", "present", "refer", 91),
        (EYES, "severe", "present", "refer_urgently", 0),
        (NHS, "R1", "M0", "rescreen", 365),
        (NHS, "R1", "M1", "refer", 91),
        (NHS, "R2", "M0", "refer", 91),
        (NHS, "R3S", "M0", "refer", 91),
        (NHS, "R3A", "M0", "refer_urgently", 14),
    ],
)
def test_the_rules_are_the_guidelines(protocol, grade, maculopathy, action, days):
    outcome = one_eye(protocol, read_as(grade, maculopathy=maculopathy)).outcome
    assert (outcome.action, outcome.within_days) == (action, days)


_READINGS = st.none() | st.just(REFUSED) | st.builds(read_as, st.sampled_from(EYES.scale.grades))


@given(st.lists(st.tuples(st.sampled_from([*Eye, None]), _READINGS), min_size=1, max_size=5))
def test_a_routine_recall_needs_every_eye_graded_and_no_field_referable(images):
    graded = {eye for eye, reading in images if eye and reading and reading.grade}
    is_all_graded = all(eye in graded or (reading and reading.grade) for eye, reading in images)
    is_referable = any(r and r.grade not in (None, "none", "mild") for _, r in images)
    outcome = concluded(EYES, *images).outcome
    assert outcome.routine == (is_all_graded and not is_referable)
    assert outcome.referral == is_referable


@pytest.mark.parametrize(
    ("said", "grade", "by", "action"),
    [
        ({"findings": {"new vessels at the disc": "present"}}, "proliferative", "finding", "urg"),
        ({"findings": {"new vessels at the disc": "absent"}}, "none", "model", "rescreen"),
        ({"keywords": ("NVD", "VH", "high-risk")}, "proliferative", "finding", "urg"),
        ({"keywords": ("cannot exclude NVD",)}, "none", "model", "rescreen"),
        ({"keywords": ("Mod NPDR",)}, "moderate", "keyword", "refer"),
        ({"keywords": ("CI-DME",)}, "none", "model", "urg"),
        ({"keywords": ("ungradable",)}, None, None, "retake"),
        ({"gradable": False, "findings": {"vitreous haemorrhage": "present"}}, None, None, "urg"),
        ({"grades": {"grade": "mild"}, "keywords": ("IRMA",)}, "mild", "doctor", "rescreen"),
        (
            {"keywords": ("hazy view", "ungradable"), "grades": {"maculopathy": "absent"}},
            None,
            None,
            "retake",
        ),
        ({"keywords": ("PDR",), "gradable": False}, None, None, "urg"),
        ({"grades": {"grade": None}, "keywords": ("VH",)}, None, "doctor", "urg"),
        ({"keywords": ("maculopathy present",)}, "none", "model", "refer"),
        ({"grades": {"grade": None}}, None, "doctor", "retake"),
    ],
)
def test_a_finding_raises_the_model_s_grade_and_never_the_doctor_s(said, grade, by, action):
    conclusion = one_eye(**said)
    [part] = conclusion.parts
    given = part.site.grades["retinopathy"]
    assert (given.grade, given.by) == (grade, by)
    assert action in conclusion.outcome.action
    is_doubted = "Cannot exclude" in part.text or "maculopathy." in part.text
    assert ("No diabetic retinopathy" in part.text) == (grade == "none" and not is_doubted)
    assert ("No diabetic retinopathy" in conclusion.impression) <= (not is_doubted)


def test_the_model_s_referral_stands_until_a_doctor_grades_the_eye():
    doubted = read_as("mild", refer=True)
    assert one_eye(reading=doubted).outcome.action == "refer"
    assert one_eye(reading=doubted).urgency > one_eye(reading=REFUSED).urgency
    assert one_eye(reading=doubted, grades={"grade": "mild"}).outcome.action == "rescreen"


def test_a_macular_keyword_is_never_followed_by_a_healthy_macula():
    [part] = one_eye(reading=read_as("mild", maculopathy="absent"), keywords=("CSME",)).parts
    assert part.text == (
        "Clinically significant macular oedema. Mild non-proliferative diabetic retinopathy. "
        "Diabetic maculopathy."
    )


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        (["no NVD/NVE"], {"new vessels at the disc": "absent", "new vessels elsewhere": "absent"}),
        (["no MAs, hard exudates"], {"microaneurysms": "absent"}),
        (["Pre-retinal hemorrhages"], {"preretinal haemorrhage": "present"}),
        (["non-center-involving macular edema"], {SPARING: "present"}),
        (["+DME", "-VH"], {"macular oedema": "present", "vitreous haemorrhage": "absent"}),
        (["DME not involving the centre", "no new hard exudates"], {SPARING: "present"}),
        (["no centre-involving macular oedema"], {"centre-involving macular oedema": "absent"}),
        (["no hard exudates at the macula"], {"exudates at the macula": "absent"}),
        (["IRMA not seen"], {"IRMA": "absent"}),
        (["?IRMA", "h/o VH", "macula"], {"IRMA": "suspected", "vitreous haemorrhage": "history"}),
    ],
)
def test_keywords_name_findings_only_where_that_is_plain(keywords, expected):
    assert findings_in(keywords) == expected


@pytest.mark.parametrize(
    ("keyword", "grades", "action"),
    [
        ("R3A M1", ["R3A", "M1"], "refer_urgently"),
        ("r1m1", ["R1", "M1"], "refer"),
        ("R2/M0", ["R2", "M0"], "refer"),
        ("U", [None, None], "retake"),
    ],
)
def test_grades_are_understood_as_graders_type_them(keyword, grades, action):
    conclusion = one_eye(NHS, read_as("R0", maculopathy="M0"), keywords=(keyword,))
    [part] = conclusion.parts
    assert ([*part.site.given.values()][:2], conclusion.outcome.action) == (grades, action)
    assert "R0" not in part.text


def test_an_organ_is_not_normal_beside_words_that_describe_disease():
    notes = SiteNotes(organ="stomach", normal=True, text="Large ulcerated lesion in the antrum.")
    fine = SiteNotes(organ="duodenum", normal=True, text="Normal duodenum. No ulcer.")
    conclusion = concluded(GUT, (None, read_as("normal")), notes=[notes, fine])
    assert conclusion.impression.splitlines()[1:] == [
        "Stomach: See the findings.",
        "Duodenum: Normal.",
    ]
    unknown = [list(beyond_the_rules(part.site, GUT)) for part in conclusion.parts]
    assert unknown == [[], [notes.text.rstrip(".")], []]


def test_a_procedure_has_one_grade_and_a_part_for_each_organ():
    stills = [(None, read_as("normal"))] * 7 + [(None, read_as("III"))]
    stills += [("stomach", read_as("IV")), (None, read_as("IV", site="stomach"))]
    notes = [
        SiteNotes(organ="stomach", normal=True, findings={"gastritis": "present"}),
        SiteNotes(organ="duodenum", normal=True),
    ]
    conclusion = concluded(GUT, *stills, notes=notes)
    assert conclusion.impression.splitlines() == [
        "Esophagus: Savary-Miller grade III esophagitis.",
        "Stomach: Gastritis.",
        "Duodenum: Normal.",
    ]
    assert [part.text for part in conclusion.parts[1:]] == ["Gastritis.", "The duodenum is normal."]
    assert 7 in [image.id for image in conclusion.parts[0].printed]
    assert conclusion.outcome.action == "repeat_after_treatment"


def test_an_own_scale_gets_a_plain_draft_and_no_outcome():
    plain = replace(ProtocolSource().protocol(), scales=(listed_scale("none,early,late"),))
    conclusion = concluded(plain, (None, read_as("none")), (None, read_as("late")))
    assert [(part.site.title, part.text) for part in conclusion.parts] == [
        ("Examination", "Grade: late.")
    ]
    assert conclusion.outcome is None


@pytest.mark.parametrize(
    ("protocol", "models", "keyword"),
    [
        (NHS, "R0", "severe NPDR"),
        (NHS, "R1", "severe NPDR"),
        (EYES, "none", "diabetic retinopathy"),
        (EYES, "mild", "worse than moderate NPDR"),
        (EYES, "mild", "pre-proliferative DR"),
    ],
)
def test_a_disease_with_no_grade_of_this_scale_is_asked_about(protocol, models, keyword):
    [part] = one_eye(protocol, read_as(models), keywords=(keyword,)).parts
    assert any("Choose the grade" in each for each in grade_conflicts(part, protocol))


def test_no_impression_gives_the_all_clear_beside_what_is_not_understood():
    assert one_eye(keywords=("zorb",)).impression == "Left eye: See the findings."


def test_a_comparison_with_the_other_eye_is_still_of_this_one():
    [part] = (conclusion := one_eye(keywords=("NVD, worse than right eye",))).parts
    assert part.text.startswith("New vessels at the disc, worse than right eye.")
    assert conclusion.outcome.action == "refer_urgently"


def test_an_eye_with_an_implant_is_given_no_cataract_but_keeps_the_model_s_referral():
    cataract = named_protocol("cataract").protocol()
    conclusion = one_eye(cataract, read_as("severe", refer=True), keywords=("pseudophakic",))
    assert (conclusion.parts[0].text, conclusion.outcome.action) == ("Pseudophakic.", "refer")
