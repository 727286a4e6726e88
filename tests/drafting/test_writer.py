import subprocess
import sys
from dataclasses import replace

import pytest

from caselight.assessment.conclusion import conclude, request_of
from caselight.assessment.sites import evidence_of, sites_of
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.protocol_file import protocol_of_standard
from caselight.domain.reading import BLANK, Reading, SiteReading, Status
from caselight.domain.record import Eye, Record
from caselight.domain.scale import inferred_scale
from caselight.domain.visit import Visit, VisitImage
from caselight.drafting import table
from caselight.drafting.visit import visit_draft
from caselight.drafting.writer import Writer
from tests.drafting import clinics
from tests.drafting.clinics import ICDR, LOS_ANGELES, RETINA, WOMAN, case, picture


def without_reports(cases):
    return [replace(example, report=None) for example in cases]


def test_a_named_scale_without_reports_drafts_from_its_wording():
    writer = Writer.fit(without_reports(clinics.endoscopy_clinic()), LOS_ANGELES, False)
    draft = writer.draft(picture(1, grade="A", keywords=("hiatal hernia",)))
    assert draft.text == f"Hiatal hernia. {LOS_ANGELES.wording['A']}"
    assert draft.warnings == ()


def test_an_unnamed_scale_without_reports_only_grades_and_suggests():
    cases = without_reports(clinics.two_eye_clinic())
    writer = Writer.fit(cases, inferred_scale(RETINA), True)
    assert writer.draft(picture(1, grade="mild")) is None
    assert writer.suggest(picture(2)) == ("dot haemorrhages",)


def test_suggestions_agree_with_the_grade_and_stay_out_of_the_draft():
    cases = without_reports(clinics.two_eye_clinic())
    writer = Writer.fit(cases, ICDR, True)
    assert "normal fundus" not in writer.suggest(picture(0, grade="moderate"))
    assert writer.draft(picture(1, grade="mild")).text == ICDR.wording["mild"]


def test_three_reports_give_a_plain_draft_and_say_why():
    reports = ["Drusen lie around.", "Scars seen.", "Pale disc."]
    writer = Writer.fit([case(n, n, report=text) for n, text in enumerate(reports)], None, True)
    draft = writer.draft(picture(0, keywords=("macular hole",)))
    assert draft.text == "Macular hole."
    assert "more reports" in draft.warnings[0]
    assert writer.draft(picture(0)).text == BLANK


def test_a_huge_report_does_not_stop_the_training():
    cases = [*clinics.retina_clinic(), case(99, 0, report="word, " * 1_000_000)]
    assert Writer.fit(cases, ICDR, True).draft(picture(1, grade="mild")).text == RETINA["mild"][1]


def test_an_unknown_drafter_is_refused_with_the_known_ones():
    with pytest.raises(InvalidValueError, match="phrases, attention"):
        Writer.fit(clinics.retina_clinic(), ICDR, True, drafter="poet")


def test_without_torch_auto_takes_phrases_and_a_network_is_refused(without_torch, monkeypatch):
    cases = clinics.two_eye_clinic(24)
    assert "extra" not in Writer.fit(cases, ICDR, True).summary["why"]
    monkeypatch.setattr(table, "REPORTS_FOR_NETWORK", 40)
    summary = Writer.fit(cases, ICDR, True).summary
    assert (summary["chosen"], "needs the extra 'torch'" in summary["why"]) == ("phrases", True)
    with pytest.raises(CaselightError, match="'jing' needs the extra 'torch'"):
        Writer.fit(cases, ICDR, True, drafter="jing")


@pytest.mark.parametrize(
    ("drafter", "reports", "tried"),
    [
        ("auto", 499, False),
        ("auto", 500, True),
        ("phrases", 500, False),
        ("li", 3, True),
        ("li", 0, False),
    ],
)
def test_whether_a_network_would_be_tried_is_known_beforehand(drafter, reports, tried):
    assert table.would_try_network(drafter, reports) == tried


@pytest.mark.torch
def test_auto_compares_drafters_on_patients_that_they_have_not_seen(monkeypatch):
    network = table.drafter_class("attention")
    monkeypatch.setattr(table, "REPORTS_FOR_NETWORK", 40)
    monkeypatch.setattr("caselight.drafting.attention.training._MOST_ROUNDS", 3)
    parts = []
    fit = network.fit

    def watched_fit(self, train, valid, progress):
        parts.extend({example.record.patient for example in part} for part in (train, valid))
        return fit(self, train, valid, progress)

    monkeypatch.setattr(network, "fit", watched_fit)
    summary = Writer.fit(clinics.two_eye_clinic(24), ICDR, True).summary
    assert list(summary["candidates"]) == ["phrases", "attention"]
    assert summary["chosen"] == "phrases"
    assert parts[1]
    assert parts[0].isdisjoint(parts[1])


@pytest.mark.torch
def test_the_network_copies_a_keyword_that_it_has_never_seen():
    names = [f"{a}{b}oma" for a in ("ab", "ec", "id", "of", "ug", "yk") for b in "lmnprst"]
    cases = [
        case(n, 0, keywords=(name,), report=f"The scan shows {name} in the centre.")
        for n, name in enumerate(names)
    ]
    drafts = (
        table.new_drafter("attention").fit(cases, []).draft([picture(0, keywords=("zebroma",))])
    )
    assert drafts == ["The scan shows zebroma in the centre."]


def test_the_default_drafter_never_loads_pytorch():
    program = (
        "import sys; from caselight.drafting.writer import Writer;"
        "from tests.drafting.clinics import *;"
        "print(Writer.fit(retina_clinic(), ICDR, True).draft(picture(0)).text);"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.startswith("Disc pink"), done.stderr
    assert done.returncode == 0


def drafted_visit(writer, scale, paired, record, *images):
    """Each image is its eye, and either its kind of picture with its grade or why it is refused."""
    protocol = replace(protocol_of_standard(scale.name).protocol(scale.name), paired=paired)
    held, drafts = [], {}
    for at, (eye, seen) in enumerate(images):
        reading = Reading("", Status.UNGRADABLE, seen)
        if not isinstance(seen, str):
            reading = Reading("", Status.READ, grade=seen[1])
            drafts[at] = writer.draft(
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
    assert drafted_visit(Writer.fit(cases, ICDR, True), ICDR, True, WOMAN, *images) == [
        "80-year-old woman.",
        f"Right eye: {RETINA['moderate'][1]}",
        f"Left eye: {RETINA['mild'][1]}",
    ]


def test_a_visit_guesses_no_eye_and_names_what_was_not_read():
    writer = Writer.fit(without_reports(clinics.two_eye_clinic()), ICDR, True)
    images = (Eye.LEFT, "It is blank."), (None, (0, "none"))
    assert drafted_visit(writer, ICDR, True, Record(), *images) == [
        "Left eye: Not read. It is blank. The images do not allow a grade.",
        f"{BLANK} eye: No diabetic retinopathy.",
    ]


def test_a_look_alike_with_other_keywords_lends_no_finding():
    cases = [
        case(n, 0, keywords=(name,), report=f"The scan shows {name}. There is mild mass effect.")
        for n, name in enumerate(["glioma", "abscess", "meningioma"] * 4)
    ]
    writer = Writer.fit(cases, None, False)
    assert "mass effect" in writer.draft(picture(0, keywords=("glioma",))).text
    draft = writer.draft(picture(0, keywords=("kidney stone", "and renal cyst")))
    assert draft.text == "The scan shows kidney stone and renal cyst."
