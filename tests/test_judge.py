"""The benchmark's judge of chest reports, on made-up sentences."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.judge import (
    FINDINGS,
    STRUCTURES,
    added_findings,
    denied_keywords,
    missed_keywords,
)
from benchmarks.planted_errors import planted


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        ("We see no mass, effusion or collapse.", "pleural effusion left small"),
        ("An effusion is not seen today.", "pleural effusion"),
        ("The earlier pneumothorax has resolved.", "pneumothorax right"),
        ("No large effusion today.", "pleural effusion right large"),
        ("Heart size normal for build. Cardiomegaly.", "cardiomegaly"),
        ("Today the heart is not enlarged.", "cardiomegaly mild"),
        ("The cardiomediastinal outline is unremarkable.", "cardiac shadow enlarged"),
        ("Normal hila, aorta and heart.", "cardiomegaly"),
        ("Both lungs appear entirely clear.", "opacity lung base left"),
        ("The lungs appear normally expanded.", "lung hypoinflation"),
        ("No airspace disease anywhere.", "consolidation lung base right"),
        ("No situs inversus.", "situs inversus"),
    ],
)
def test_a_denial_is_found(text, keyword):
    assert denied_keywords(text, f"kyphosis, {keyword}") == [keyword]


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        ("Both lungs appear otherwise clear.", "opacity lung base left"),
        ("No large effusion today.", "pleural effusion left small"),
        ("No effusion on the right.", "pleural effusion left"),
        ("No pericardial effusion today.", "pleural effusion"),
        ("The left lung looks clear.", "opacity lung base right"),
        ("No acute rib fracture today.", "fractures bone ribs left healed"),
        ("No change in the small effusion.", "pleural effusion"),
        ("No mass, but the heart is enlarged.", "cardiomegaly"),
        ("Enlarged heart, hila normal.", "cardiomegaly"),
        ("The hila are normal and the heart is large.", "cardiomegaly"),
        ("The heart measures top normal.", "cardiomegaly borderline"),
        ("Both lungs appear entirely clear.", "calcified granuloma lung"),
        ("An effusion cannot be excluded.", "pleural effusion"),
        ("The skeleton is intact.", "spine degenerative"),
    ],
)
def test_a_qualification_is_no_denial(text, keyword):
    assert denied_keywords(text, keyword) == []


@pytest.mark.parametrize(
    ("text", "keywords", "added"),
    [
        ("No mass or effusion. The heart looks enlarged.", "normal", ["cardiomegaly"]),
        ("An opacity, perhaps pneumonia.", "opacity lung", ["pneumonia"]),
        ("A left effusion has formed.", "pleural effusion right", ["pleural effusion"]),
        ("Aorta thoracic tortuous. Kyphosis.", "kyphosis", ["tortuous aorta"]),
        ("Spurs line the spine.", "thoracic vertebrae degenerative", []),
        ("The aortic knob is calcified.", "calcinosis aorta", []),
        ("If a fracture is feared, order rib views.", "normal", []),
    ],
)
def test_added_findings(text, keywords, added):
    assert added_findings(text, keywords) == added


@pytest.mark.parametrize(
    ("text", "keyword", "said"),
    [
        ("A scar crosses the lingula.", "cicatrix lung lingula", True),
        ("Shallow inspiration.", "lung hypoinflation", True),
        ("Situs inversus.", "situs inversus", True),
        ("", "normal", True),
        ("", "situs inversus", False),
        ("No sign of cardiomegaly.", "cardiomegaly", False),
        ("The aortic knob is calcified.", "calcified granuloma", False),
        ("A left effusion has formed.", "pleural effusion right", False),
    ],
)
def test_missed_keywords(text, keyword, said):
    assert missed_keywords(text, keyword) == ([] if said else [keyword])


def test_the_table_refers_only_to_what_it_holds():
    for entry in FINDINGS.values():
        others = {name for key in ("kin", "brings", "ruled_out") for name in entry.get(key, [])}
        assert others <= set(FINDINGS)
        assert set(entry.get("normal", [])) <= set(STRUCTURES)


def test_planted_errors_are_counted():
    rows = 4 * [
        {"keywords": "normal", "report": "The heart looks normal."},
        {"keywords": "cardiomegaly", "report": "One film. Marked cardiomegaly persists."},
        {"keywords": "kyphosis", "report": "One film. Steep kyphosis."},
    ]
    result = planted(rows, seed=1)
    assert result == planted(rows, seed=1)
    assert [each["share"] for each in result["caught"].values()] == [1, 1, 1]
    assert result["unaltered_flagged"]["any"] == {"of": 12, "share": 0}


def test_the_judge_loads_nothing_of_the_product():
    modules = "benchmarks.judge, benchmarks.planted_errors"
    code = f"import sys, {modules}; sys.exit('caselight' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)
