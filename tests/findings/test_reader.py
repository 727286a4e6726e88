import cProfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.assessment.keywords import read_keywords
from caselight.domain.protocol_file import named_protocol
from caselight.domain.record import Record
from caselight.findings.keywords import parse_keywords
from caselight.findings.reader import reader_of

EYES = named_protocol("diabetic-eye").protocol()
CATARACT = named_protocol("cataract").protocol()
NHS = named_protocol("nhs-diabetic-eye").protocol()
LOS_ANGELES = named_protocol("upper-endoscopy").protocol()
SAVARY = named_protocol("upper-endoscopy").protocol("savary-miller")
NVD, NVE, VH = "new vessels at the disc", "new vessels elsewhere", "vitreous haemorrhage"
BLEEDS, EXUDATES, PDR = (
    "retinal haemorrhages",
    "hard exudates",
    "proliferative diabetic retinopathy",
)


def said(line, protocol=EYES, site=None):
    return read_keywords(parse_keywords(line), {}, Record(), protocol, site)


@pytest.mark.parametrize(
    ("line", "findings"),
    [
        (
            "no haemorrhages, exudates or drusen",
            {BLEEDS: "absent", EXUDATES: "absent", "drusen": "absent"},
        ),
        ("未见出血、渗出", {BLEEDS: "absent", EXUDATES: "absent"}),
        ("no haemorrhage, drusen in the macula", {BLEEDS: "absent", "drusen": "present"}),
        ("no haemorrhage; drusen", {BLEEDS: "absent", "drusen": "present"}),
        ("no NVD/NVE, VH", {NVD: "absent", NVE: "absent", VH: "present"}),
        ("no NVD but VH", {NVD: "absent", VH: "present"}),
        ("-NVD, +VH", {NVD: "absent", VH: "present"}),
        ("(-) NVD (+) VH", {NVD: "absent", VH: "present"}),
        ("NVD (-) VH (+)", {NVD: "absent", VH: "present"}),
        ("NVD: no, VH: yes", {NVD: "absent", VH: "present"}),
        ("NVD - no", {NVD: "absent"}),
        ("0 haemorrhages", {BLEEDS: "absent"}),
        ("haemorrhages and exudates are absent", {BLEEDS: "absent", EXUDATES: "absent"}),
        ("drusen, NVD not seen", {"drusen": "present", NVD: "absent"}),
        ("drusen (no haemorrhage), VH", {"drusen": "present", BLEEDS: "absent", VH: "present"}),
        ("no change in drusen", {"drusen": "present"}),
        ("VH not clearing", {VH: "present"}),
        ("NVE not regressed", {NVE: "present"}),
        ("no large drusen", {}),
        ("?PDR", {PDR: "suspected"}),
        ("PDR?", {PDR: "suspected"}),
        ("r/o PDR", {PDR: "suspected"}),
        ("cannot exclude PDR", {PDR: "suspected"}),
        ("PDR not ruled out", {PDR: "suspected"}),
        ("NVD vs NVE", {NVD: "suspected", NVE: "suspected"}),
        ("h/o VH", {VH: "history"}),
        ("VH, resolved", {VH: "history"}),
        ("PDR s/p PRP", {PDR: "present", "panretinal photocoagulation": "history"}),
        ("family history of glaucoma", {}),
        ("fellow eye severe cataract", {}),
        ("PDR worse than fellow eye", {PDR: "present"}),
        ("NVD as in the other eye", {NVD: "present"}),
        ("PDR in this eye and fellow eye", {PDR: "present"}),
        ("1. drusen 2. VH", {"drusen": "present", VH: "present"}),
        ("father d. glaucoma", {}),
        ("poss. NVD", {NVD: "suspected"}),
        ("prev. VH, NVD vs. NVE", {VH: "history", NVD: "suspected", NVE: "suspected"}),
        ("VH neg. NVD", {VH: "absent", NVD: "present"}),
        ("mother blind from DR", {}),
        ("drusen++ VH-", {"drusen": "present", VH: "absent"}),
        ("no history of VH", {}),
        ("watch for NVD", {}),
        ("Plan: OCT, PRP", {}),
        ("refer, NVD", {NVD: "present"}),
        ("NVD -> PRP", {NVD: "present"}),
    ],
)
def test_each_finding_gets_its_status(line, findings):
    assert said(line).findings == findings
    assert all(statement.is_understood for statement in said(line).typed)


@pytest.mark.parametrize(
    "line",
    [
        "no drusen, VH",
        "no drusen and VH",
        "fellow eye cataract, VH",
        "?VH, none seen",
        "VH 03/2019",
        "VH zorbled",
        "no VH or NVD last visit",
        "VH at macula is dust",
        "VH s/p vitrectomy",
        "last visit VH",
        "- VH",
        "no laser for VH",
        "no symptoms from VH",
        "repeat OCT shows VH",
    ],
)
def test_what_could_mean_two_things_sets_nothing(line):
    assert VH not in said(line).findings


def test_a_keyword_of_its_own_never_falls_under_an_earlier_denial():
    read = read_keywords(["no DME", "mild", "no VH", "drusen"], {}, Record(), EYES)
    assert read.findings == {"macular oedema": "absent", VH: "absent", "drusen": "present"}
    assert read.claim(EYES.scale).grades == {"mild"}


def test_a_list_that_a_program_has_cut_up_is_not_affirmed():
    read = read_keywords(["no haemorrhages", "exudates or drusen"], {}, Record(), EYES)
    assert read.findings == {BLEEDS: "absent"}
    assert [each.text for each in read.typed] == ["no haemorrhages, exudates or drusen"]


@pytest.mark.parametrize(
    ("protocol", "line", "written"),
    [
        (EYES, "Mod NPDR", ["moderate non-proliferative diabetic retinopathy"]),
        (EYES, "no NVD/NVE", ["no new vessels at the disc or new vessels elsewhere"]),
        (EYES, "C/D 0.7, cdr .6", ["cup-to-disc ratio 0.7", "cup-to-disc ratio .6"]),
        (EYES, "23rd visit, seen by Dr Lee", ["23rd visit", "seen by Dr Lee"]),
        (EYES, "exudates above and below", ["exudates above and below"]),
        (EYES, "a <b>zorb</b>", ["a <b>zorb</b>"]),
        (LOS_ANGELES, "3 cm HH", ["3 cm hiatal hernia"]),
        (LOS_ANGELES, "antral ulcer, Forrest III", ["antral ulcer, Forrest III"]),
        (LOS_ANGELES, "úlcera en la cisura", ["úlcera en la cisura"]),
    ],
)
def test_shorthand_is_written_out_and_the_rest_kept_exactly(protocol, line, written):
    assert [statement.text for statement in said(line, protocol).typed] == written


@pytest.mark.parametrize(
    ("protocol", "line", "grades"),
    [
        (CATARACT, "severe nuclear cataract with suspected glaucoma", "severe"),
        (CATARACT, "cataract: severe", "severe"),
        (CATARACT, "severe", "severe"),
        (CATARACT, "左眼重度核性白内障", "severe"),
        (CATARACT, "mild to moderate cataract", "mild moderate"),
        (CATARACT, "提示中重度白内障", "moderate severe"),
        (CATARACT, "no significant cataract", "acceptable"),
        (CATARACT, "no severe cataract", "normal acceptable mild moderate"),
        (CATARACT, "normal fundus", ""),
        (CATARACT, "less than severe cataract", "mild moderate severe"),
        (CATARACT, "< severe cataract", "mild moderate severe"),
        (EYES, "normal fundus", "none"),
        (EYES, "retina flat", ""),
        (EYES, "mod NPDR", "moderate"),
        (EYES, "NPDR", "mild moderate severe"),
        (EYES, "moderate non proliferative retinopathy", "moderate"),
        (EYES, "severe proliferative diabetic retinopathy", "proliferative"),
        (EYES, "mild hypertensive retinopathy", ""),
        (EYES, "no NVD, NVE or PDR", ""),
        (NHS, "r2m1", "R2"),
        (NHS, "R0 last year", ""),
        (EYES, "2. drusen", ""),
        (LOS_ANGELES, "reflux oesophagitis (LA-B)", "B"),
        (LOS_ANGELES, "grade A/B esophagitis", "A B"),
        (SAVARY, "grade 2 esophagitis", "II"),
        (SAVARY, "esophagitis over 2 cm", "I II III IV"),
        (SAVARY, "grade II varices", ""),
        *(
            (CATARACT, line, "")
            for line in (
                "family history of glaucoma and severe cataract",
                "mother had severe cataract",
                "severe cataract in her aunt",
                "husband: severe cataract",
                "severe cataract?",
                "screen for severe cataract",
                "severe cataract, removed 2019",
                "severe cataract (2019)",
                "severe cataract or corneal opacity",
                "afraid of severe cataract",
                "may become severe cataract",
                "疑似重度白内障",
                "重度白内障术后",
                "丈夫重度白内障",
            )
        ),
    ],
)
def test_a_grade_is_only_what_is_stated_of_this_site_today(protocol, line, grades):
    claim = said(line, protocol).claim(protocol.scale)
    assert (claim.grades if claim else set()) == set(grades.split())


@pytest.mark.parametrize(
    ("line", "site", "findings"),
    [
        ("ulcer", "stomach", {"gastric ulcer"}),
        ("ulcer, antrum", "esophagus", {"gastric ulcer"}),
        ("antral polyp, ulcer", "esophagus", {"gastric polyp", "gastric ulcer"}),
        ("stomach normal, ulcer", "esophagus", {"esophageal ulcer"}),
        ("ulcers in antrum and duodenum", "stomach", {"gastric ulcer", "duodenal ulcer"}),
    ],
)
def test_a_finding_takes_its_place_from_its_words_or_else_its_organ(line, site, findings):
    assert set(said(line, LOS_ANGELES, site).findings) == findings


@pytest.mark.parametrize(
    "line", ["if VH develops, refer", "OCT then review", "Plan: OCT, RTC 4 wks"]
)
def test_a_plan_stays_whole_with_its_condition(line):
    assert [statement.is_plan for statement in said(line).typed] == [True]


def test_keywords_are_cut_only_where_no_cue_can_reach():
    line = "a b, c;cup ratio 0,7，d、D; no e, f or g, no h (i, j)"
    assert parse_keywords(line) == ("a b", "c", "cup ratio 0,7", "d", "no e, f or g", "no h (i, j)")


ENGLISH = {
    "NVD": NVD,
    "VH": VH,
    "hemes": BLEEDS,
    "drusen": "drusen",
    "CWS": "cotton wool spots",
    "MAs": "microaneurysms",
    "ERM": "epiretinal membrane",
}
CHINESE = {
    "出血": BLEEDS,
    "渗出": EXUDATES,
    "玻璃体积血": VH,
    "玻璃膜疣": "drusen",
    "微动脉瘤": "microaneurysms",
}
GUT = {
    "HH": "hiatal hernia",
    "duodenitis": "duodenitis",
    "GU": "gastric ulcer",
    "Schatzki ring": "Schatzki ring",
}
# A form is its opening, what stands between its items, what stands before the last, and its close.
FORMS = {
    "present": [
        ("", ", ", ", ", ""),
        ("", ", ", " and ", ""),
        ("+", ", +", ", +", ""),
        ("", "/", "/", ""),
    ],
    "absent": [
        ("no ", ", ", " or ", ""),
        ("no ", ", ", ", or ", " seen"),
        ("No evidence of ", "/", "/", ""),
        ("neg for ", " or ", " or ", ""),
        ("no ", ", no ", ", no ", ""),
        ("-", ", -", ", -", ""),
        ("", " absent, ", " absent, ", " absent"),
    ],
    "suspected": [
        ("?", ", ?", ", ?", ""),
        ("r/o ", ", ", " or ", ""),
        ("cannot exclude ", "/", "/", ""),
        ("", " suspected, ", " suspected, ", " suspected"),
    ],
    "history": [("h/o ", " and ", " and ", ""), ("", " resolved, ", " resolved, ", " resolved")],
    None: [("family history of ", " and ", " and ", ""), ("watch for ", ", ", " or ", "")],
}
CHINESE_FORMS = {
    "present": [("可见", "、", "及", ""), ("", " ", " ", "")],
    "absent": [("未见", "、", "、", ""), ("无", "、", "及", ""), ("未见", "，无", "，无", "")],
    "suspected": [("疑似", "、", "、", ""), ("不排除", "或", "或", "")],
    "history": [("既往", "、", "、", "")],
}


@st.composite
def lines(draw):
    """Returns a protocol, a line, and the status that each finding in it was given."""
    protocol, terms, forms = draw(
        st.sampled_from(
            [(EYES, ENGLISH, FORMS), (LOS_ANGELES, GUT, FORMS), (EYES, CHINESE, CHINESE_FORMS)]
        )
    )
    left, groups, meant = list(draw(st.permutations(list(terms)))), [], {}
    while left and (not groups or draw(st.booleans())):
        items = [left.pop() for _ in range(draw(st.integers(1, min(3, len(left)))))]
        status = draw(st.sampled_from(list(forms)))
        opening, between, last, close = draw(st.sampled_from(forms[status]))
        groups.append(
            opening + last.join(filter(None, [between.join(items[:-1]), items[-1]])) + close
        )
        meant |= {terms[item]: status for item in items}
    return protocol, groups, meant


def statuses(read):
    return {name: m.finding_status for m in read.mentions for name in m.findings if m.is_understood}


@given(lines(), st.sampled_from(["; ", ". ", "\n"]), st.sampled_from([str, str.lower]))
def test_every_meaning_is_kept_in_the_findings_and_in_the_written_text(line, stop, case):
    protocol, groups, meant = line
    read = said(case(stop.join(groups)), protocol)
    assert statuses(read) == meant
    assert statuses(said(". ".join(each.text for each in read.typed), protocol)) == meant


@given(lines())
def test_with_only_commas_between_lists_a_meaning_is_kept_or_marked(line):
    protocol, groups, meant = line
    assert statuses(said(", ".join(groups), protocol)).items() <= meant.items()


@given(
    st.lists(
        st.text(max_size=30)
        | st.sampled_from(
            [
                "no",
                "?",
                "or",
                "(",
                "-",
                "VH",
                "for",
                "not",
                "/",
                "s/p",
                "++",
                "x3",
                "refer",
                "absent",
                ",",
            ]
        ),
        max_size=8,
    )
)
def test_no_text_breaks_the_reader_or_loses_a_word_that_it_does_not_know(pieces):
    statements = reader_of(EYES).keywords((" ".join([*pieces, "zorb"]), *pieces))
    assert any("zorb" in each.text and not each.is_understood for each in statements)


def test_no_word_is_lost_in_a_long_run_without_a_full_stop():
    for start in ("", "disc pink, ", "mild "):
        mentions = reader_of(EYES).prose(start + "no drusen, " * 300)
        assert [m.status for m in mentions if m.findings] == ["absent"] * 300


@pytest.mark.parametrize("piece", ["drusen ", "mild, ", "drusen absent ", "a or b, ", "未见出血、"])
def test_the_work_on_a_run_grows_only_with_its_length(piece):
    def calls(repeats):
        reader, profile = reader_of(EYES), cProfile.Profile()
        profile.runcall(reader.keywords, (piece * repeats, piece))
        return sum(each.callcount for each in profile.getstats())

    assert calls(400) < 5 * calls(100)


PLACES = "in the superior temporal quadrant, in the inferior nasal quadrant, " * 10


@pytest.mark.parametrize(
    "text",
    [
        f"No haemorrhages {PLACES}or neovascularisation at the disc",
        f"Neovascularisation {PLACES}is not seen",
    ],
)
def test_a_denial_that_is_too_far_away_affirms_nothing(text):
    mentions = [each for each in reader_of(EYES).prose(text) if each.findings]
    assert mentions
    assert all(each.status == "absent" or not each.is_understood for each in mentions)
