import pytest

from caselight.text.assertion import plainly_stated

SUBJECTS = ("NVD", "VH", "HH", "dot haemorrhages", "hard exudates")


@pytest.mark.parametrize(
    "keyword",
    [
        "+NVD",
        "intra-retinal haemorrhages",
        "3 cm HH",
        "dot hemorrhage in three quadrants",
        "no VH or hard exudates",
    ],
)
def test_a_finding_with_its_place_and_amount_is_plain(keyword):
    assert plainly_stated(keyword, SUBJECTS) == keyword


@pytest.mark.parametrize(
    "keyword", ["regressed NVD", "old VH", "VH cleared", "watch for NVD", "VH 03/2019", "NVD or VH"]
)
def test_any_other_word_may_turn_the_meaning(keyword):
    assert plainly_stated(keyword, SUBJECTS) == ""
