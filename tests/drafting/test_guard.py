import random
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.errors import InvalidValueError
from caselight.domain.reading import Ground
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.scale import inferred_scale
from caselight.findings.keywords import parse_keywords
from caselight.text.sides import contradicts_side
from tests.drafting import clinics
from tests.drafting.clinics import (
    EYES,
    GUT,
    ICDR,
    PLAIN,
    PLAIN_EYES,
    RETINA,
    WOMAN,
    Clinic,
    case,
    picture,
)


@pytest.fixture(scope="module")
def retina():
    return Clinic(clinics.two_eye_clinic(), EYES)


@pytest.fixture(scope="module")
def captions():
    return Clinic(clinics.caption_clinic(), PLAIN_EYES)


def grades_named(text):
    return {grade for grade in ("mild", "moderate", "severe") if f"{grade} n" in text.lower()}


def test_a_case_learns_from_its_own_eye_alone(retina):
    assert retina.draft(picture(1, grade="mild")).text == RETINA["mild"][1]
    assert retina.writer.summary["split_by_eye"] == 36


def test_reports_of_both_eyes_are_left_out_and_counted_where_the_eye_is_unknown():
    cases = [replace(e, record=replace(e.record, eye=None)) for e in clinics.two_eye_clinic()]
    clinic = Clinic(cases, EYES)
    assert clinic.writer.summary["left_out_for_eye"] == 36
    assert "36" in clinic.writer.summary["notes"][0]
    assert clinic.draft(picture(1, grade="mild")).text == ICDR.wording["mild"]


@pytest.mark.parametrize(
    ("record", "opening"),
    [
        (WOMAN, "80-year-old female with macular hole in the left eye."),
        (Record(sex=Sex.MALE), "Male patient with macular hole."),
        (Record(age=9, eye=Eye.RIGHT), "9-year-old patient with macular hole in the right eye."),
        (Record(), "Patient with macular hole."),
    ],
)
def test_a_caption_is_filled_from_the_record_and_no_further(captions, record, opening):
    assert captions.draft(picture(0, record=record)).sentences[0].text == opening


def test_unseen_keywords_take_the_place_of_the_clinics_diagnoses(captions):
    text = captions.draft(picture(0, keywords=("Choroidal naevus", "lattice", "no fluid"))).text
    assert text.startswith("Patient with choroidal naevus and lattice.")
    assert text.endswith("No fluid.")
    assert "hole" not in text


def test_no_side_is_borrowed_where_the_organ_has_no_pair():
    report = "There is a polyp on the left wall."
    clinic = Clinic([case(n, 0, report=report) for n in range(6)], PLAIN)
    assert clinic.draft(picture(0, keywords=("polyp",))).text == "Polyp."
    assert clinic.draft(picture(0, keywords=("polyp left wall",))).text == report


def test_wording_that_goes_with_one_eye_is_dropped_in_a_language_that_is_not_understood():
    names = {Eye.LEFT: "Vasen silmä.", Eye.RIGHT: "Oikea silmä."}
    cases = [
        case(n, 0, record=Record(eye=eye), report=f"{names[eye]} Papilla on terve.")
        for n, eye in enumerate([*Eye] * 12)
    ]
    clinic = Clinic(cases, PLAIN_EYES)
    assert clinic.draft(picture(0)).text == "Papilla on terve."
    assert "Oikea" not in clinic.draft(picture(0, record=Record(eye=Eye.LEFT))).text


@pytest.mark.parametrize(
    ("keyword", "message"),
    [("drusen OD", "left eye"), ("drusen in a man", "female"), ("drusen aged 31", "80")],
)
def test_a_keyword_against_the_record_gets_a_message_and_the_record_wins(retina, keyword, message):
    draft = retina.draft(picture(0, keywords=(keyword,), record=WOMAN))
    assert message in draft.warnings[0]
    assert not any(word in draft.text for word in ("OD", "right", " man", "31"))
    assert all(s.check for s in draft.sentences if "Drusen" in s.text)
    assert "Drusen" in draft.text


@pytest.mark.parametrize(
    ("keywords", "chosen"),
    [(("mild NPDR",), None), (("mild",), None), ((), "mild"), (("severe NPDR",), "mild")],
)
def test_the_doctors_grade_wins(retina, keywords, chosen):
    draft = retina.draft(picture(2, grade="moderate", keywords=keywords), chosen=chosen)
    assert grades_named(draft.text) == {"mild"}
    assert "Hard exudates" not in draft.text


def test_a_disease_named_without_its_grade_is_given_none(retina):
    draft = retina.draft(picture(0, grade="none", keywords=("diabetic retinopathy",)))
    assert grades_named(draft.text) == set()
    assert "Diabetic retinopathy." in draft.text
    assert "No D" not in draft.text


def test_an_unnamed_scale_learns_how_the_clinic_words_its_grades():
    clinic = Clinic(clinics.retina_clinic(), replace(PLAIN_EYES, scales=(inferred_scale(RETINA),)))
    draft = clinic.draft(picture(2, grade="moderate", keywords=("mild NPDR",)))
    assert "Moderate" not in draft.text
    assert "Hard exudates" not in draft.text


def test_a_finding_proposes_its_grade_in_place_of_a_healthy_one():
    clinic = Clinic(clinics.endoscopy_clinic(), GUT)
    draft = clinic.draft(picture(0, grade="normal", keywords=("linear erosions",)))
    assert "normal" not in draft.text
    assert "No erosive" not in draft.text
    assert "grade A esophagitis" in draft.text


def test_endoscopy_wording_is_kept_without_its_measurements():
    clinic = Clinic(clinics.endoscopy_clinic(), GUT)
    assert clinic.draft(picture(1, grade="A")).text == (
        "There is an erosion above the Z-line. No stricture. LA grade A esophagitis."
    )


def test_nothing_is_called_normal_that_a_keyword_finds_fault_with(retina):
    text = retina.draft(picture(0, grade="none", keywords=("macular hole",))).text
    assert "Disc pink" in text
    assert "flat" not in text


def test_repetition_contradiction_and_broken_sentences_are_removed(retina):
    text = "No exudates. No exudates. Hard exudates near the fovea. Dot haemorrhages in the"
    assert retina.held(text, picture(0)) == "No exudates."


def test_each_sentence_has_its_ground_and_borrowed_findings_are_marked(retina):
    draft = retina.draft(picture(2, grade="moderate", keywords=("drusen",), record=WOMAN))
    by_text = {sentence.text: sentence for sentence in draft.sentences}
    known = [by_text[text] for text in ("Left eye.", "Drusen.", "Moderate NPDR.")]
    assert [s.ground for s in known] == [Ground.RECORD, Ground.KEYWORD, Ground.GRADE]
    assert not any(sentence.check for sentence in known)
    borrowed = by_text["Hard exudates near the fovea."]
    sources = [clinics.two_eye_clinic()[number] for number in borrowed.cases]
    assert (borrowed.ground, borrowed.check) == (Ground.CASES, True)
    assert {source.grade for source in sources} == {"moderate"}
    assert len({source.group for source in sources}) == 3
    assert draft.text == " ".join(by_text)


def test_chinese_drafts_keep_their_script_and_denials():
    clinic = Clinic(clinics.retina_clinic(reports=clinics.CHINESE), EYES)
    text = clinic.draft(picture(2, grade="moderate", keywords=("无出血",))).text
    assert text == "无出血。视盘边界清晰，黄斑区可见硬性渗出，提示中度糖尿病视网膜病变。"


@pytest.mark.parametrize("keywords", [("x" * 100_000,), tuple(f"k{n}" for n in range(1000))])
def test_keywords_past_the_limits_are_refused_with_the_limit(retina, keywords):
    with pytest.raises(InvalidValueError, match="40"):
        retina.draft(picture(0, keywords=keywords))


def test_keywords_without_words_change_nothing(retina):
    assert retina.draft(picture(0, keywords=("", " ", "???"))) == retina.draft(picture(0))


FINDINGS = ["haemorrhage", "hard exudates", "drusen", "microaneurysms"]


@given(
    st.dictionaries(st.sampled_from(FINDINGS), st.booleans()),
    st.sampled_from(list(RETINA)),
    st.sampled_from([None, *Eye]),
)
def test_each_keyword_is_said_and_never_the_other_way_round(retina, present, grade, eye):
    keywords = tuple(name if found else f"no {name}" for name, found in present.items())
    example = picture(list(RETINA).index(grade), grade=grade, keywords=keywords)
    text = retina.draft(replace(example, record=Record(eye=eye))).text
    for name, found in present.items():
        about = [each for each in text.lower().split(". ") if name.split()[-1] in each]
        assert {each.startswith("no ") for each in about} == {not found}
    assert not contradicts_side(text, eye)


@given(st.lists(st.text(max_size=20), max_size=3), st.text(max_size=60))
def test_no_text_breaks_the_guard_or_leaves_a_mark_of_its_own(retina, keywords, text):
    draft = retina.held(text, picture(0, grade="mild", keywords=tuple(keywords), record=WOMAN))
    assert "ild" in draft or keywords
    assert "\ue001" not in draft or "\ue001" in "".join(keywords)


@pytest.mark.parametrize("keyword", ["microaneurysms", "DME", "?NVD", "s/p PRP", "zorb"])
def test_no_healthy_verdict_stands_beside_what_may_rule_it_out(retina, keyword):
    draft = retina.draft(picture(0, grade="none", keywords=(keyword,)))
    assert not re.search("No (DR|diabetic retinopathy)", draft.text)


def test_what_is_not_understood_is_printed_as_typed_and_nothing_is_called_normal(retina):
    draft = retina.draft(picture(0, grade="none", keywords=("Zorb-like xq <b>",)))
    assert [(each.text, each.check) for each in draft.sentences] == [("Zorb-like xq <b>.", True)]
    assert "Zorb" in draft.warnings[0]


def test_shorthand_is_written_out_and_the_plan_stands_last(retina):
    keywords = parse_keywords("Plan: OCT, RTC 4 wks; CSME")
    text = retina.draft(picture(2, grade="moderate", keywords=keywords)).text
    assert "Clinically significant macular oedema." in text
    assert text.endswith("Plan: OCT, return to clinic 4 weeks.")


def test_in_a_line_on_both_eyes_only_this_eye_counts(retina):
    keywords = parse_keywords("OD: PDR, VH; OS: drusen")
    draft = retina.draft(picture(0, grade="none", keywords=keywords, record=Record(eye=Eye.LEFT)))
    assert "Drusen." in draft.text
    assert not re.search("roliferative|itreous", draft.text)
    assert len(draft.warnings) == 2


def test_the_optic_disc_is_no_right_eye_and_a_count_of_quadrants_is_no_detail():
    reports = {"none": "The OD is healthy.", "severe": "Venous beading in 2 quadrants."}
    left = Record(eye=Eye.LEFT)
    cases = [
        case(n, n % 2, None, left, grade=g, report=r)
        for n, (g, r) in enumerate([*reports.items()] * 6)
    ]
    clinic = Clinic(cases, EYES)
    for kind, (grade, report) in enumerate(reports.items()):
        assert report in clinic.draft(picture(kind, grade=grade, record=left)).text


@pytest.mark.parametrize("protocol", [EYES, replace(PLAIN, scales=(inferred_scale(RETINA),))])
def test_only_statements_about_findings_are_reused(protocol):
    aside = "Photographed at the riverside annex. A neighbour drove."
    clinic = Clinic(
        [replace(e, report=f"{e.report} {aside}") for e in clinics.retina_clinic()], protocol
    )
    text = clinic.draft(picture(1, grade="mild")).text
    assert "A few microaneurysms." in text
    assert not re.search("annex|neighbour", text)


def test_a_finding_is_written_if_the_image_tells_it_and_else_only_suggested():
    def clinic(kind_of):
        reports = "Disc pink. No DR.", "Disc pink. Soft drusen. No DR."
        return Clinic(
            [case(n, kind_of(n), grade="none", report=reports[n % 2]) for n in range(60)], EYES
        )

    telling, blind, new = clinic(lambda n: n % 2), clinic(lambda n: 1), picture(1, grade="none")
    assert "Soft drusen." in telling.draft(new).text
    assert "drusen" not in telling.draft(picture(0, grade="none")).text
    assert telling.writer.summary["borrowed_findings"] == ["soft drusen"]
    assert "drusen" not in blind.draft(new).text
    assert blind.suggest(new) == ("soft drusen",)


@pytest.fixture(scope="module")
def orchard():
    """A library with no protocol, whose keywords are not the words of its reports."""
    sound = {"trunk": "The trunk is normal.", "roots": "The roots are intact.", "": "No moss."}
    ill = {"canker": ("trunk", "The trunk is split."), "rot": ("roots", "The roots are mushy.")}
    cases = []
    for number, keyword in enumerate(["normal", "canker", "rot"] * 12):
        report = " ".join((sound | dict([ill[keyword]] if keyword in ill else [])).values())
        cases.append(case(number, 0, keywords=(keyword,), report=report))
    return Clinic(cases, PLAIN)


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        (("canker",), "The trunk is split. The roots are intact. No moss."),
        (("normal",), "The trunk is normal. The roots are intact. No moss."),
        (("rot", "canker"), "The trunk is split. The roots are mushy. No moss."),
        (("?rot",), "The trunk is normal. No moss. Possible rot."),
        (("blight",), "Blight."),
    ],
)
def test_wording_and_structures_are_learnt_with_no_protocol(orchard, keywords, text):
    assert orchard.draft(picture(0, keywords=keywords)).text == text


def test_a_network_s_denial_or_invention_does_not_pass(orchard):
    text = "The trunk is normal. The roots are mushy. No moss."
    assert orchard.held(text, picture(0, keywords=("canker",))) == "No moss. Canker."


def test_a_finding_that_is_common_but_not_told_by_the_image_is_never_borrowed():
    draw = random.Random(0)
    reports = ["Disc pink. No DR." + " Drusen." * (draw.random() < 0.62) for _ in range(90)]
    clinic = Clinic([case(n, 0, grade="none", report=r) for n, r in enumerate(reports)], EYES)
    drafts = [clinic.draft(picture(0, 500 + n, grade="none")).text for n in range(30)]
    assert sum("Drusen" in draft for draft in drafts) <= 3


def test_a_grade_that_the_image_does_not_show_lends_no_finding(retina):
    text = retina.draft(picture(0, grade="none"), chosen="moderate").text
    assert "Moderate" in text
    assert not re.search("Dot haemorrhages|Hard exudates", text)


def test_one_organ_s_draft_says_nothing_of_another():
    cases = [
        replace(e, report=f"{e.report} The stomach is normal. Mild duodenitis.")
        for e in clinics.endoscopy_clinic()
    ]
    text = Clinic(cases, GUT).draft(picture(1, grade="A")).text
    assert "erosion" in text
    assert not re.search("stomach|duoden", text)


@pytest.mark.parametrize("protocol", [EYES, PLAIN])
def test_a_keyword_is_never_answered_by_its_denial_in_another_language(protocol):
    texts = ("normaali", "Vuotoa ei näy."), ("vuotoa", "Vuotoa näkyy.")
    cases = [
        case(n, 0, keywords=texts[n % 4 == 0][:1], report=texts[n % 4 == 0][1]) for n in range(40)
    ]
    held = Clinic(cases, protocol).held("Vuotoa ei näy.", picture(0, keywords=("vuotoa",)))
    assert held == "Vuotoa."


def test_a_denied_or_doubted_keyword_is_not_affirmed_in_the_clinic_s_words(orchard):
    for keyword in ("no canker", "?canker"):
        assert "split" not in orchard.held("The trunk is split.", picture(0, keywords=(keyword,)))
