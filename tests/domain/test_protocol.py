from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol_file import built_in_protocols, named_protocol, own_protocol

EYES = named_protocol("diabetic-eye").text


@pytest.mark.parametrize("source", built_in_protocols(), ids=lambda source: source.name)
def test_a_built_in_protocol_cites_each_rule_and_defines_each_grade(source):
    for main in source.standards():
        protocol = source.protocol(main.name)
        assert all(
            r.source for r in (*protocol.rules, protocol.otherwise, protocol.when_ungradable)
        )
        assert all(tuple(s.definitions) == tuple(s.wording) == s.grades for s in protocol.scales)
        assert protocol.needs_referral({main.key: main.grades[0]}) is False
        assert protocol.needs_referral({main.key: main.grades[-1]}) is True


def test_a_rival_scale_brings_its_own_rules():
    protocol = named_protocol("Upper Endoscopy").protocol("savary-miller")
    assert [scale.grades for scale in protocol.scales] == [("normal", "I", "II", "III", "IV")]
    assert [rule.grades for rule in protocol.rules if rule.grades] == [
        {"esophagitis": ("III", "IV")}
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('title = "ICDR"', "title = ICDR", "Invalid value"),
        ('title = "ICDR"', 'titel = "ICDR"', "'titel' is no key"),
        ("within_days = 28", 'within_days = "four weeks"', "'within_days' is wrong"),
        ("within_days = 28", "within_days = -1", "'within_days' is wrong"),
        ('{ retinopathy = ["moderate"] }', '{ retinopathy = ["modrate"] }', "no grade 'modrate'"),
        ('{ maculopathy = ["present"] }', '{ macula = ["present"] }', "no scale 'macula'"),
        (
            'name = "microaneurysms"',
            'implies = { retinopathy = "R1" }\nname = "microaneurysms"',
            "no grade 'R1'",
        ),
        ('findings = ["centre-involving macular oedema"]', 'findings = ["x"]', "no finding 'x'"),
        ('outcome = "retake"', 'outcome = "recall"', "no outcome 'recall'"),
        ('outcome = "retake"', 'outcome = "rescreen"', "ungradable site cannot end as a healthy"),
        ('name = "hard exudates"', 'name = "Microaneurysms"', "used twice"),
        ('"impression", "outcome", ', '"impression", ', "name each of"),
        ("photographs {when}.", "photographs {when.__class__}.", "no field"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, cause):
    line = EYES[: EYES.index(old)].count("\n") + 1
    with pytest.raises(InvalidValueError, match=f"line {line}: .*{cause}"):
        own_protocol(EYES.replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["1", "mild NPDR"', '["2", "mild NPDR"', "'2' could mean two grades"),
        ('name = "left"', 'name = "other"', "'right' and 'left'"),
        ("[otherwise]", "[[rules]]", "needs"),
        ("{outcome}", "", "a letter needs both"),
        ("Dear {name}", "Dear {name", "brace|no field"),
        ("# Scales.", "x = " + "[" * 5000, "nested|Invalid|is no key"),
        ("# Scales.", "#" * 600_000, "the limit"),
    ],
    ids=range(7),
)
def test_an_unsound_protocol_is_refused(old, new, cause):
    with pytest.raises(InvalidValueError, match=cause):
        own_protocol(EYES.replace(old, new, 1))


@given(st.integers(0, EYES.count("\n")))
def test_with_any_line_missing_it_is_sound_or_refused_in_words(at):
    lines = EYES.splitlines()
    with suppress(InvalidValueError):
        protocol = own_protocol("\n".join(lines[:at] + lines[at + 1 :])).protocol()
        assert protocol.when_ungradable.outcome != protocol.otherwise.outcome


def test_a_file_as_windows_saves_it_is_the_same_protocol(tmp_path):
    (tmp_path / "ours.toml").write_text(EYES, "utf-8-sig", newline="\r\n")
    ours, built_in = (
        named_protocol(tmp_path / "ours.toml").protocol(),
        own_protocol(EYES).protocol(),
    )
    assert ours == built_in
