import subprocess
import sys
from dataclasses import replace

import pytest

from caselight.assessment.conclusion import conclude, request_of
from caselight.assessment.sites import evidence_of, sites_of
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.reading import BLANK, Reading, SiteReading, Status
from caselight.domain.record import Eye, Record
from caselight.domain.scale import inferred_scale
from caselight.domain.visit import Visit, VisitImage
from caselight.drafting import table
from caselight.drafting.visit import visit_draft
from tests.drafting import clinics
from tests.drafting.clinics import (
    EYES,
    GUT,
    ICDR,
    LOS_ANGELES,
    PLAIN,
    PLAIN_EYES,
    RETINA,
    WOMAN,
    Clinic,
    case,
    picture,
)


def without_reports(cases):
    return [replace(example, report=None) for example in cases]


def test_a_named_scale_without_reports_drafts_from_its_wording():
    clinic = Clinic(without_reports(clinics.endoscopy_clinic()), GUT)
    draft = clinic.draft(picture(1, grade="A", keywords=("hiatal hernia",)))
    assert draft.text == f"Hiatal hernia. {LOS_ANGELES.wording['A']}"
    assert draft.warnings == ()


def test_an_unnamed_scale_without_reports_only_grades_and_suggests():
    cases = without_reports(clinics.two_eye_clinic())
    clinic = Clinic(cases, replace(PLAIN_EYES, scales=(inferred_scale(RETINA),)))
    assert clinic.draft(picture(1, grade="mild")) is None
    assert clinic.suggest(picture(2)) == ("dot haemorrhages",)


def test_suggestions_agree_with_the_grade_and_stay_out_of_the_draft():
    cases = without_reports(clinics.two_eye_clinic())
    clinic = Clinic(cases, EYES)
    assert "normal fundus" not in clinic.suggest(picture(0, grade="moderate"))
    assert clinic.draft(picture(1, grade="mild")).text == ICDR.wording["mild"]


def test_three_reports_give_a_plain_draft_and_say_why():
    reports = ["Drusen lie around.", "Scars seen.", "Pale disc."]
    clinic = Clinic([case(n, n, report=text) for n, text in enumerate(reports)], PLAIN_EYES)
    draft = clinic.draft(picture(0, keywords=("macular hole",)))
    assert draft.text == "Macular hole."
    assert "more reports" in draft.warnings[0]
    assert clinic.draft(picture(0)).text == BLANK


def test_a_huge_report_does_not_stop_the_training():
    cases = [*clinics.retina_clinic(), case(99, 0, report="word, " * 1_000_000)]
    assert Clinic(cases, EYES).draft(picture(1, grade="mild")).text == RETINA["mild"][1]


def test_an_unknown_drafter_is_refused_with_the_known_ones():
    with pytest.raises(InvalidValueError, match="phrases, attention"):
        Clinic(clinics.retina_clinic(), EYES, drafter="poet")


def test_without_torch_a_network_is_refused(without_torch):
    with pytest.raises(CaselightError, match="'jing' needs the extra 'torch'"):
        Clinic(clinics.two_eye_clinic(), EYES, drafter="jing")


@pytest.mark.torch
def test_a_network_stops_by_patients_that_it_has_not_seen(monkeypatch):
    network, parts = table.drafter_class("attention"), []
    monkeypatch.setattr("caselight.drafting.attention.training._MOST_ROUNDS", 3)
    fit = network.fit

    def watched_fit(self, train, valid, progress):
        parts.extend({example.record.patient for example in part} for part in (train, valid))
        return fit(self, train, valid, progress)

    monkeypatch.setattr(network, "fit", watched_fit)
    Clinic(clinics.two_eye_clinic(24), EYES, drafter="attention")
    assert parts[1]
    assert parts[0].isdisjoint(parts[1])


@pytest.mark.torch
def test_the_network_copies_a_keyword_that_it_has_never_seen():
    names = [f"{a}{b}oma" for a in ("ab", "ec", "id", "of", "ug", "yk") for b in "lmnprst"]
    cases = [
        case(n, 0, keywords=(name,), report=f"The scan shows {name}.")
        for n, name in enumerate(names)
    ]
    draft = Clinic(cases, PLAIN, drafter="attention").draft(picture(0, keywords=("zebroma",)))
    assert draft.text == "The scan shows zebroma."


def test_the_default_drafter_never_loads_pytorch():
    program = (
        "import sys;"
        "from tests.drafting.clinics import *;"
        "print(Clinic(retina_clinic(), EYES).draft(picture(0, grade='none')).text);"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.startswith("Disc pink"), done.stderr
    assert done.returncode == 0


def drafted_visit(clinic, record, *images):
    """Each image is its eye, and either its kind of picture with its grade or why it is refused."""
    protocol = clinic.protocol
    held, drafts = [], {}
    for at, (eye, seen) in enumerate(images):
        reading = Reading("", Status.UNGRADABLE, seen)
        if not isinstance(seen, str):
            reading = Reading("", Status.READ, grade=seen[1])
            drafts[at] = clinic.draft(
                picture(seen[0], grade=seen[1], record=replace(record, eye=eye))
            )
        held.append(VisitImage(at, str(at), "", eye, reading=reading, due=False))
    visit = Visit(1, record, tuple(held))
    evidence = evidence_of(visit, protocol)
    for site in sites_of(visit, protocol):
        draft = drafts.get(site.worst_first()[0].id) if site.images else None
        request = request_of(site, visit, protocol, evidence)
        visit.readings[site.name] = SiteReading(evidence, site.prediction, request, draft)
    return visit_draft(conclude(visit, protocol, True), protocol).splitlines()


def test_a_visit_has_a_part_for_each_eye_and_the_patient_once():
    cases = clinics.two_eye_clinic(layout="A 50-year-old man. OD: {right} OS: {left}")
    images = (Eye.RIGHT, (1, "mild")), (Eye.RIGHT, (2, "moderate")), (Eye.LEFT, (1, "mild"))
    assert drafted_visit(Clinic(cases, EYES), WOMAN, *images) == [
        "80-year-old woman.",
        f"Right eye: {RETINA['moderate'][1]}",
        f"Left eye: {RETINA['mild'][1]}",
    ]


def test_a_visit_guesses_no_eye_and_names_what_was_not_read():
    clinic = Clinic(without_reports(clinics.two_eye_clinic()), EYES)
    images = (Eye.LEFT, "It is blank."), (None, (0, "none"))
    assert drafted_visit(clinic, Record(), *images) == [
        "Left eye: Not read. It is blank. The images do not allow a grade.",
        f"{BLANK} eye: No diabetic retinopathy.",
    ]


def test_a_look_alike_with_other_keywords_lends_no_finding():
    cases = [
        case(n, 0, keywords=(name,), report=f"The scan shows {name}. There is mild mass effect.")
        for n, name in enumerate(["glioma", "abscess", "meningioma"] * 4)
    ]
    clinic = Clinic(cases, PLAIN)
    assert clinic.draft(picture(0, keywords=("glioma",))).text == "The scan shows glioma."
    draft = clinic.draft(picture(0, keywords=("kidney stone", "and renal cyst")))
    assert draft.text == "The scan shows kidney stone, and renal cyst."


STYLES = "The disc is pink. The macula is flat.", "The disc is healthy. The macula looks dry."


@pytest.mark.parametrize("keywords", [(), ("drusen",)])
def test_equal_assessments_get_one_draft_however_their_images_differ(keywords):
    cases = [case(n, n % 2, grade="mild", report=f"{STYLES[n % 2]} Mild NPDR.") for n in range(40)]
    clinic = Clinic(cases, EYES)
    images = (picture(n % 3, 100 + n, grade="mild", keywords=keywords) for n in range(9))
    [text] = {clinic.draft(image).text for image in images}
    assert text.startswith("The disc is")


def test_a_rare_finding_that_the_image_shows_is_written():
    reports = ["Disc pink. Soft drusen. No DR.", *["Disc pink. No DR."] * 5]
    cases = [case(n, int(n % 6 > 0), grade="none", report=reports[n % 6]) for n in range(90)]
    clinic = Clinic(cases, EYES)
    assert [clinic.draft(picture(kind, grade="none")).text for kind in (0, 1)] == reports[:2]


def test_without_a_grade_the_image_chooses_the_opening():
    openings = "Axial CT shows", "Sagittal MR shows"
    names = ["glioma", "abscess", "meningioma"] * 14
    cases = [
        case(n, n % 2, keywords=(name,), report=f"{openings[n % 2]} {name}.")
        for n, name in enumerate(names)
    ]
    clinic = Clinic(cases, PLAIN)
    for kind, opening in enumerate(openings):
        assert clinic.draft(picture(kind, keywords=("abscess",))).text == f"{opening} abscess."
