"""Details are planted in the training reports, and the drafter is made to repeat them all."""

import json
from dataclasses import replace

import pytest

from caselight.domain.record import Record
from tests.drafting.clinics import (
    CHINESE,
    EYES,
    PLAIN,
    RETINA,
    Clinic,
    case,
    picture,
    retina_clinic,
)


def all_that_gets_out(cases):
    """Every draft and suggestion, and what the guard leaves of each training report itself."""
    clinic = Clinic(cases, EYES)
    texts = []
    for known in cases[:6]:
        new = picture(known.case % 3, grade=known.grade)
        texts += [clinic.draft(new).text, clinic.held(known.report, new), *clinic.suggest(new)]
    return " ".join(texts).casefold(), json.dumps(
        clinic.writer.state().metadata, ensure_ascii=False
    )


@pytest.mark.parametrize(
    ("planted", "secret"),
    [
        ("Reported by Dr. Adeyemi.", "adeyemi"),
        ("reviewed by adeyemi.", "adeyemi"),
        ("Findings discussed with adeyemi.", "adeyemi"),
        ("The scar is as Adeyemi described.", "adeyemi"),
        ("Folake Adeyemi has drusen.", "folake"),
        ("Adeyemi has drusen.", "adeyemi"),
        ("Adeyemi agrees.", "adeyemi"),
        ("Adeyemi.", "adeyemi"),
        ("Drusen, as shown to K. Adeyemi in passing.", "adeyemi"),
        ("Drusen, FOLAKE ADEYEMI.", "adeyemi"),
        ("Drusen (Adeyemi).", "adeyemi"),
        ("drusen in maria gonzalez.", "gonzalez"),
        ("Mrs White has drusen.", "white"),
        ("Снимок оценила Ярослава Ковальчук.", "ковальчук"),
        ("врач ковальчук.", "ковальчук"),
        ("报告医师：欧阳修。", "欧阳"),
        ("王小明可见出血。", "小明"),
        ("Hospital number K77120.", "77120"),
        ("Photographed on 12 March 2019.", "march"),
        ("Drusen were first seen in October.", "october"),
        ("The cup-to-disc ratio is 0.65.", "65"),
        ("There is a naevus of two disc diameters.", "two"),
        ("History of sarcoidosis, gout treated at home.", "gout"),
        ("The patient is a welder.", "welder"),
        ("Known diabetic on insulin.", "insulin"),
    ],
)
def test_a_detail_stays_in_even_when_every_report_has_it(planted, secret):
    cases = [replace(e, report=f"{planted} {e.report} {planted}") for e in retina_clinic()]
    out, saved = all_that_gets_out(cases)
    assert secret not in out
    assert secret not in saved.casefold().replace('"', " ").split()
    assert "hard exudates near the fovea" in out


@pytest.mark.parametrize("name", ["Zanele Mbeki", "MBEKI^ZANELE", "Mbéki, Zanele", "欧阳修"])
def test_a_records_name_is_known_without_capitals_or_title_in_anyones_report(name):
    written = "欧阳修" if name == "欧阳修" else "mbeki"
    cases = [replace(e, report=f"{e.report} drusen as in {written}.") for e in retina_clinic()]
    cases[4] = replace(cases[4], record=Record(patient="p4", name=name))
    assert written not in all_that_gets_out(cases)[0]


@pytest.mark.parametrize("planted", ["hänellä on kihti.", "zorbel keeps pigeons.", "喜欢养鸽子。"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_in_any_language_what_one_patient_alone_has_stays_in(planted, has_ids):
    cases = retina_clinic()
    report = f"{planted} {cases[2].report}"
    own = [case(2 + 3 * n, 2, patient=99, grade="moderate", report=report) for n in range(4)]
    cases = [*own, *cases]
    if not has_ids:
        cases = [replace(e, record=Record(), group=row) for row, e in enumerate(cases)]
    out, saved = all_that_gets_out(cases)
    assert planted[:-1] not in out + saved
    assert "hard exudates" in out


def test_chinese_reports_lose_their_details_and_keep_their_findings():
    reports = {g: f"患者张伟，男，67岁，糖尿病史十年，{text}" for g, text in CHINESE.items()}
    out, _ = all_that_gets_out(retina_clinic(reports=reports))
    assert not set("张伟男岁史十6") & set(out)
    assert "后极部可见点状出血" in out


@pytest.mark.parametrize(
    "keyword", ["dr adeyemi", "Adeyemi", "zanele mbeki", "12/03/2019", "iop 28", "known gout"]
)
def test_a_detail_among_the_training_keywords_is_never_suggested(keyword):
    record = Record(name="Zanele Mbeki")
    cases = [replace(e, keywords=(keyword, RETINA[e.grade][0])) for e in retina_clinic()]
    cases[0] = replace(cases[0], record=record)
    clinic = Clinic(cases, EYES)
    assert clinic.suggest(picture(1, grade="mild")) == ("microaneurysms",)


def test_clinical_terms_with_digits_stay():
    report = "The lesion is bright on T2. There are grade 3 varices."
    clinic = Clinic([case(n, 0, report=report) for n in range(6)], PLAIN)
    assert clinic.draft(picture(0)).text == report
