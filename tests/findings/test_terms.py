"""The built-in terms are data, so these are their checks."""

from collections import defaultdict

import pytest

from caselight.assessment.keywords import read_keywords
from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol_file import built_in_protocols, named_protocol, own_protocol
from caselight.domain.record import Record
from caselight.findings.reader import reader_of

EYES = named_protocol("diabetic-eye")
SOURCES = {source.name: source for source in built_in_protocols()}


def findings(keyword, protocol):
    return read_keywords([keyword], {}, Record(), protocol).findings


@pytest.mark.parametrize("name", SOURCES)
def test_a_built_in_protocol_passes_the_checks_that_a_clinics_own_must(name):
    assert own_protocol(SOURCES[name].text).protocol().title == SOURCES[name].protocol().title


@pytest.mark.parametrize("name", ["diabetic-eye", "upper-endoscopy"])
def test_each_term_gives_its_finding_and_is_denied_by_no(name):
    protocol = SOURCES[name].protocol()
    terms, reader, wrong = protocol.terms, reader_of(protocol), []
    assert len(terms.findings) >= 150
    for kind in terms.findings.values():
        for term in (kind.name, *kind.terms):
            typed, denied = reader.sentence(term), reader.sentence(f"no {term}")
            wider = {each for m in typed for found in m.findings for each in terms.lineage(found)}
            is_named = kind.name in wider or any(m.claims for m in typed)
            if not is_named or any(m.is_reassuring for m in typed):
                wrong.append(term)
            if any(m.status == "present" and m.is_understood for m in denied):
                wrong.append(f"no {term}")
    assert wrong == []


def test_each_reference_in_the_terms_leads_somewhere():
    grades = defaultdict(set)
    for source in SOURCES.values():
        for scale in (s for main in source.standards() for s in source.protocol(main.name).scales):
            grades[scale.name].update(scale.grades)
    for terms in (source.protocol().terms for source in SOURCES.values()):
        for kind in terms.tables[0].findings:
            assert kind.structure in (None, *terms.structures)
            assert {kind.kind_of, *kind.explains} <= {None, *terms.findings}
            assert all(grade in grades[scale] for scale, grade in kind.implies.items())
            assert all(set(each) <= grades[scale] for scale, each in kind.states.items())


@pytest.mark.parametrize("name", SOURCES)
def test_a_grades_own_wording_states_that_grade(name):
    for main in SOURCES[name].standards():
        protocol = SOURCES[name].protocol(main.name)
        for grade in main.grades:
            said = read_keywords([main.diagnosis(grade)], {}, Record(), protocol)
            assert said.claim(main).grades == {grade}


def test_a_clinic_adds_its_own_finding_spelling_and_shorthand():
    own = """
[shorthand]
ZB = "zorb spots"

[[findings]]
name = "zorb spots"
kind_of = "microaneurysms"

[[findings]]
name = "drusen"
terms = ["Drusenkörper"]
"""
    protocol = own_protocol(EYES.text + own).protocol()
    assert findings("no zb or drusenkörper", protocol) == {
        "zorb spots": "absent",
        "drusen": "absent",
    }
    assert protocol.terms.implies("zorb spots") == {"retinopathy": "mild"}
    assert findings("ZB", EYES.protocol()) == {}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('structure = "macola"', "no structure 'macola'. Choose from macula"),
        ('kind_of = "druzen"', "no finding 'druzen'. Choose from drusen"),
        ('kind_of = "zorb"', "a kind of itself"),
        ('states = { retinopathy = ["grave"] }', "no grade 'grave'"),
    ],
)
def test_a_mistake_in_a_clinics_terms_is_named_with_its_line(entry, message):
    text = f'{EYES.text}\n[[findings]]\nname = "zorb"\n{entry}\n'
    with pytest.raises(InvalidValueError, match=f"line {len(text.splitlines())}: .*{message}"):
        own_protocol(text)
