from dataclasses import replace

import pytest

from caselight.domain.protocol_file import named_protocol
from caselight.domain.record import Eye, Record, Sex
from caselight.findings.reader import reader_of
from caselight.metrics.faults import FAULTS, Drafted, against_inputs, against_reference, identical

READER = reader_of(named_protocol("cataract").protocol())
TEXT = "43-year-old female. Mild cataract in the left eye. No haemorrhage."
SOUND = Drafted(
    TEXT, TEXT, Record(eye=Eye.LEFT, age=43, sex=Sex.FEMALE), ("no haemorrhage",), "mild", "mild"
)
PLANTED = {
    "side": ("left", "right"),
    "grade": ("Mild", "Severe"),
    "negation": ("No haemorrhage", "Haemorrhage"),
    "age": ("43", "67"),
    "sex": ("female", "male"),
}


def fired(case):
    counts = (against_inputs(case, READER), against_reference(case, READER))
    return [[fault for fault in FAULTS if found[fault]] for found in counts]


def test_a_sound_draft_fires_nothing():
    assert fired(SOUND) == [[], []]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_error_fires_its_two_counts_and_no_other(fault):
    assert fired(replace(SOUND, draft=TEXT.replace(*PLANTED[fault]))) == [[fault], [fault]]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_reference_at_odds_with_the_record_fires_only_its_own_count(fault):
    assert fired(replace(SOUND, reference=TEXT.replace(*PLANTED[fault]))) == [[], [fault]]


def test_a_grade_in_the_keywords_outranks_the_models():
    assert fired(replace(SOUND, keywords=("mild cataract",), given_grade="severe")) == [[], []]


def test_the_true_grade_stands_in_for_a_reference_that_names_none():
    assert fired(replace(SOUND, reference="Hazy view.", true_grade="severe")) == [[], ["grade"]]


def test_drafts_with_the_same_words_are_identical():
    assert identical(["Pale disc.", "pale disc", "Pink disc."]) == [True, True, False]
