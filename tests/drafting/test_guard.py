from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.errors import InvalidValueError
from caselight.domain.reading import Ground
from caselight.domain.record import Eye, Record, Sex
from caselight.domain.scale import inferred_scale
from caselight.drafting.keywords import settle
from caselight.drafting.writer import Writer
from caselight.text.grades import claims
from caselight.text.negation import contradicts, reflects
from caselight.text.sides import contradicts_side
from tests.drafting import clinics
from tests.drafting.clinics import ICDR, LOS_ANGELES, RETINA, WOMAN, case, picture


@pytest.fixture(scope="module")
def retina():
    return Writer.fit(clinics.two_eye_clinic(), ICDR, True)


@pytest.fixture(scope="module")
def captions():
    return Writer.fit(clinics.caption_clinic(), None, True)


def held(writer, text, example):
    settled = settle(example.keywords, example.record, example.grade, None, writer.guard.scale)
    return writer.guard.hold(text, example, settled, lambda _: ()).text


def grades_named(text):
    return {grade for claim in claims(text, ICDR) if claim.named for grade in claim.grades}


def test_a_case_learns_from_its_own_eye_alone(retina):
    assert retina.draft(picture(1, grade="mild")).text == RETINA["mild"][1]
    assert retina.summary["split_by_eye"] == 36


def test_reports_of_both_eyes_are_left_out_and_counted_where_the_eye_is_unknown():
    cases = [replace(e, record=replace(e.record, eye=None)) for e in clinics.two_eye_clinic()]
    writer = Writer.fit(cases, ICDR, True)
    assert writer.summary["left_out_for_eye"] == 36
    assert "36" in writer.summary["notes"][0]
    assert writer.draft(picture(1, grade="mild")).text == ICDR.wording["mild"]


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
    writer = Writer.fit([case(n, 0, report=report) for n in range(6)], None, False)
    assert writer.draft(picture(0)).text == "There is a polyp on the wall."


def test_wording_that_goes_with_one_eye_is_dropped_in_a_language_that_is_not_understood():
    names = {Eye.LEFT: "Vasen silmä.", Eye.RIGHT: "Oikea silmä."}
    cases = [
        case(n, 0, record=Record(eye=eye), report=f"{names[eye]} Papilla on terve.")
        for n, eye in enumerate([*Eye] * 12)
    ]
    writer = Writer.fit(cases, None, True)
    assert writer.draft(picture(0)).text == "Papilla on terve."
    assert "Oikea" not in writer.draft(picture(0, record=Record(eye=Eye.LEFT))).text


@pytest.mark.parametrize(
    ("keyword", "message"),
    [("drusen OD", "left eye"), ("drusen in a man", "female"), ("drusen, aged 31", "80")],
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
def test_the_doctors_grade_wins_and_the_models_is_in_the_warnings(retina, keywords, chosen):
    draft = retina.draft(picture(2, grade="moderate", keywords=keywords), chosen_grade=chosen)
    assert grades_named(draft.text) == {"mild"}
    assert "Hard exudates" not in draft.text
    assert "moderate" in draft.warnings[-1]


def test_a_disease_named_without_its_grade_is_given_none(retina):
    draft = retina.draft(picture(0, grade="none", keywords=("diabetic retinopathy",)))
    assert grades_named(draft.text) == set()
    assert draft.warnings


def test_an_unnamed_scale_learns_how_the_clinic_words_its_grades():
    writer = Writer.fit(clinics.retina_clinic(), inferred_scale(RETINA), True)
    draft = writer.draft(picture(2, grade="moderate", keywords=("mild NPDR",)))
    assert "Moderate" not in draft.text
    assert "moderate" in draft.warnings[0]


def test_a_finding_withholds_a_healthy_grade_that_rules_it_out():
    writer = Writer.fit(clinics.endoscopy_clinic(), LOS_ANGELES, False)
    draft = writer.draft(picture(0, grade="normal", keywords=("linear erosions",)))
    assert "normal" not in draft.text
    assert "No erosive" not in draft.text
    assert "normal" in draft.warnings[0]


def test_endoscopy_wording_is_kept_without_its_measurements():
    writer = Writer.fit(clinics.endoscopy_clinic(), LOS_ANGELES, False)
    assert writer.draft(picture(1, grade="A")).text == (
        "There is an erosion above the Z-line. No stricture. LA grade A esophagitis."
    )


def test_nothing_is_called_normal_that_a_keyword_finds_fault_with(retina):
    text = retina.draft(picture(0, grade="none", keywords=("macular hole",))).text
    assert "Disc pink" in text
    assert "flat" not in text


def test_repetition_contradiction_and_broken_sentences_are_removed(retina):
    text = "No exudates. No exudates. Hard exudates near the fovea. Dot haemorrhages in the"
    assert held(retina, text, picture(0)) == "No exudates."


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
    writer = Writer.fit(clinics.retina_clinic(reports=clinics.CHINESE), ICDR, True)
    text = writer.draft(picture(2, grade="moderate", keywords=("无出血",))).text
    assert text == "视盘边界清晰，黄斑区可见硬性渗出，提示中度糖尿病视网膜病变。无出血。"


@pytest.mark.parametrize("keywords", [("x" * 100_000,), tuple(f"k{n}" for n in range(1000))])
def test_keywords_past_the_limits_are_refused_with_the_limit(retina, keywords):
    with pytest.raises(InvalidValueError, match="40"):
        retina.draft(picture(0, keywords=keywords))


def test_keywords_without_words_change_nothing(retina):
    assert retina.draft(picture(0, keywords=("", " ", "???"))) == retina.draft(picture(0))


FINDINGS = ["haemorrhage", "hard exudates", "drusen", "microaneurysms", "a <b>scar</b>", "出血"]


@given(
    st.dictionaries(st.sampled_from(FINDINGS), st.booleans()),
    st.sampled_from(list(RETINA)),
    st.sampled_from([None, *Eye]),
)
def test_any_keywords_are_reflected_and_never_contradicted(retina, present, grade, eye):
    keywords = tuple(name if found else f"no {name}" for name, found in present.items())
    example = picture(list(RETINA).index(grade), grade=grade, keywords=keywords)
    text = retina.draft(replace(example, record=Record(eye=eye))).text
    assert all(reflects(text, keyword) for keyword in keywords)
    assert not contradicts(text, keywords)
    assert not contradicts_side(text, eye)


@given(st.lists(st.text(max_size=20), max_size=3), st.text(max_size=60))
def test_no_text_breaks_the_guard_or_leaves_a_mark_of_its_own(retina, keywords, text):
    draft = held(retina, text, picture(0, grade="mild", keywords=tuple(keywords), record=WOMAN))
    assert draft
    assert "xq" not in draft or "xq" in "".join(keywords)
