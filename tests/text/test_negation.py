import pytest

from caselight.text.conflicts import disagree, undermines
from caselight.text.negation import contradicts, reflects


@pytest.mark.parametrize(
    "denial",
    [
        "No haemorrhage.",
        "No drusen, hemorrhages or exudates are seen.",
        "There is no evidence of haemorrhage.",
        "Drusen without haemorrhage.",
        "Haemorrhage: none.",
        "Haemorrhages and exudates are absent.",
        "Haemorrhage is not seen.",
    ],
)
def test_a_denial_reflects_the_denied_keyword_and_contradicts_the_affirmed_one(denial):
    assert reflects(denial, "no haemorrhage")
    assert not reflects(denial, "haemorrhage")
    assert contradicts(denial, ["haemorrhage"])


@pytest.mark.parametrize(
    "text",
    [
        "Dot haemorrhages.",
        "No drusen, but a haemorrhage.",
        "No drusen. Haemorrhage near the disc.",
        "No change in the haemorrhage.",
        "No drusen, haemorrhage is present.",
    ],
)
def test_a_denial_does_not_reach_past_its_scope(text):
    assert contradicts(text, ["no haemorrhage"])


def test_chinese_denials_are_understood():
    assert reflects("黄斑水肿，未见出血及渗出。", "无出血")
    assert contradicts("后极部可见点状出血。", ["无出血"])
    assert not contradicts("从视盘发出的血管清晰。", ["无出血"])


def test_a_narrower_denial_does_not_say_the_wider_one():
    assert not reflects("No flame haemorrhages.", "no haemorrhage")
    assert not contradicts("Dot haemorrhages.", ["no flame haemorrhages"])


@pytest.mark.parametrize(
    ("clause", "keyword", "expected"),
    [
        ("The macula is normal", "macular hole", True),
        ("The disc is healthy", "glaucoma", True),
        ("Normal fundus", "drusen", True),
        ("Dot haemorrhages", "no retinal haemorrhage", True),
        ("The disc is pink", "disc pallor", True),
        ("The disc is normal", "macular hole", False),
    ],
)
def test_borrowed_wording_may_undermine_a_keyword(clause, keyword, expected):
    assert undermines(clause, keyword) is expected


def test_opposite_qualities_disagree_only_about_the_same_thing():
    assert disagree("The disc margin is sharp", "The disc margin is slightly blurred")
    assert not disagree("The disc margin is sharp", "The macula is blurred")
