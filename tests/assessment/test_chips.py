from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caselight.assessment.chips import chips_of
from caselight.assessment.sites import sites_of
from caselight.domain.decisions import Decisions
from caselight.domain.protocol_file import named_protocol
from caselight.domain.record import Eye, Record
from caselight.domain.visit import Visit, VisitImage
from caselight.findings.keywords import MOST_KEYWORDS, check_limits

EYES = named_protocol("diabetic-eye").protocol()
GUT = named_protocol("upper-endoscopy").protocol()
THINGS = {
    "left": ["MAs", "hemes", "CWS", "NVD", "large drusen", "ERM at the macula", "IRMA", "flurble"],
    "stomach": ["antral ulcer", "erosions", "3 cm HH", "varices", "polyp", "bleeding", "flurble"],
}
# In these each chip has its status beyond doubt.
PLAIN_FORMS = [
    *("{}", "no {}", "?{}", "-{}", "history of {}", "FHx {}", "{} not seen", "{}, {}", "{}; {}"),
    *("no {} or {}", "no {}, {} or {}", "no {}/{}", "{} but no {}", "cannot exclude {}"),
]
OTHER_FORMS = [
    *("no {}, {}", "no {}, {}, {}", "{} vs {}", "{} with {}", "{} and {} are absent", "{} (no {})"),
    *("{} or {}", "fellow eye {}, {}", "OD: {}, {}", "OS: {}", "duodenum: {} and {}", "superior"),
    *("Plan: review in 4 wks", "refer for {}", "disc and macula normal", "未见出血、渗出", "..."),
]


def site_with(keywords, name="left"):
    place = (Eye.LEFT, None) if name == "left" else (None, name)
    decisions = Decisions().with_keywords(0, tuple(dict.fromkeys(keywords)))
    visit = Visit(0, Record(), (VisitImage(0, "", "", *place),), decisions)
    return next(site for site in sites_of(visit, protocol_of(name)) if site.images)


def protocol_of(name):
    return EYES if name == "left" else GUT


def chips(keywords, name="left"):
    return chips_of(site_with(keywords, name), protocol_of(name))


def meanings(found):
    return Counter((chip.text, chip.status, chip.findings, chip.doubt) for chip in found)


@st.composite
def typed(draw, forms, joins):
    name = draw(st.sampled_from(list(THINGS)))
    things = st.permutations(THINGS[name])
    lines = [
        form.format(*draw(things))
        for form in draw(st.lists(st.sampled_from(forms), min_size=1, max_size=3))
    ]
    join = draw(st.sampled_from(joins))
    return name, [join.join(lines)] if join else lines


@settings(max_examples=60)
@given(typed(PLAIN_FORMS + OTHER_FORMS, [None, ", ", "; "]))
def test_changing_a_chip_changes_no_other(case):
    name, keywords = case
    before = chips(keywords, name)
    for at, chip in enumerate(before):
        others = meanings(before[:at] + before[at + 1 :])
        if chip.removed is not None:
            assert meanings(chips(chip.removed, name)) == others
        turned = ("absent",) if chip.status in ("present", "procedure") else ("present",)
        for changed, text, statuses in (
            (chip.flipped, chip.opposite, turned),
            (chip.confirmed, chip.text, (chip.status,)),
        ):
            if changed is not None:
                after = meanings(chips(changed, name))
                [(new_text, status, findings, doubt)] = (after - others).elements()
                assert after.total() == len(before)
                assert (new_text, findings) == (text, chip.findings)
                assert status in statuses
                assert doubt != "can be read in two ways"


@settings(max_examples=60)
@given(typed(PLAIN_FORMS, ["; "]))
def test_every_chip_of_a_plain_line_can_be_flipped_and_removed(case):
    name, keywords = case
    for chip in chips(keywords, name):
        assert chip.removed is not None
        assert chip.flipped is not None


def test_a_flip_reaches_the_findings_and_leaves_other_lines_as_typed():
    flipped = chips(["?BRVO", "no MAs, CWS or drusen"])[2].flipped
    assert flipped[0] == "?BRVO"
    assert site_with(flipped).findings == {
        "branch retinal vein occlusion": "suspected",
        "microaneurysms": "absent",
        "cotton wool spots": "present",
        "drusen": "absent",
    }


def test_two_readings_are_settled_one_by_one_and_never_in_passing():
    head, second, _ = chips(["no MAs, drusen, CWS"])
    assert (head.flipped, head.removed, head.confirmed) == (None, None, None)
    assert site_with(second.confirmed).findings == {"microaneurysms": "absent", "drusen": "absent"}
    assert site_with(second.flipped).findings == {"microaneurysms": "absent", "drusen": "present"}


@pytest.mark.parametrize(
    ("line", "doubts"),
    [
        ("drusen, flurble", [None, "not understood: flurble"]),
        ("OD: drusen. OS: NVD", ["left out: not of this patient or eye", None]),
        ("right eye drusen", ["check its eye, age or sex against the record"]),
        ("Plan: OCT, flurble", ["not understood: flurble"]),
    ],
)
def test_a_chip_says_why_it_sets_nothing(line, doubts):
    assert [chip.doubt for chip in chips([line])] == doubts


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        ("disc and macula normal", ["disc normal", "macula normal"]),
        ("drusen vs exudates", ["possible drusen", "possible exudates"]),
        ("drusen (no ERM)", ["drusen", "no epiretinal membrane"]),
        ("glaucoma s/p trabeculectomy", ["glaucoma", "status post trabeculectomy"]),
    ],
)
def test_a_chip_s_words_say_its_status_by_themselves(line, texts):
    assert [chip.text for chip in chips([line])] == texts


def test_a_flip_keeps_within_the_limit_on_keywords():
    keywords = [*(f"{size} mm naevus" for size in range(1, MOST_KEYWORDS)), "no MAs or drusen"]
    check_limits(chips(keywords)[-1].flipped)


def test_a_flood_of_keywords_gets_no_chips():
    assert chips([", ".join(["VH"] * 100)]) == chips(["drusen " * 400]) == []
