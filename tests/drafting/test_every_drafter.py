"""One suite for every drafter in the table."""

import json
import re
from dataclasses import replace

import pytest
from safetensors.numpy import load, save

from caselight.domain.record import Eye, Record
from caselight.domain.state import State
from caselight.drafting import table
from caselight.drafting.paper.settings import DECODERS, Settings
from caselight.drafting.writer import Writer
from tests.drafting.clinics import (
    EYES,
    RETINA,
    WOMAN,
    Clinic,
    picture,
    two_eye_clinic,
)

SMALL = Settings(embedding=24, hidden=24, backward_hidden=8, dropout=0.1, rate=0.02, epochs=20)
PLANTED = "A 61-year-old black male. OD: {right} OS: {left} Reported by Dr Okafor on 3 May 2021."


def fit(name, seed=0):
    row = table.DRAFTERS[name]
    with pytest.MonkeyPatch.context() as patch:
        if name in DECODERS:
            patch.setitem(table.DRAFTERS, name, replace(row, fixed=row.fixed | {"settings": SMALL}))
        return Clinic(two_eye_clinic(layout=PLANTED), EYES, drafter=name, seed=seed)


def marked(names):
    return [pytest.param(n, marks=[pytest.mark.torch] * table.DRAFTERS[n].network) for n in names]


@pytest.fixture(scope="module", params=marked(table.DRAFTERS))
def clinic(request):
    return fit(request.param)


def seen_as(grade, **known):
    return picture(list(RETINA).index(grade), grade=grade, **known)


def test_the_draft_follows_the_image_and_keywords(clinic):
    healthy, diseased = (
        clinic.draft(seen_as(grade, keywords=RETINA[grade][:1])).text
        for grade in ("none", "moderate")
    )
    assert "No haemorrhages or exudates" in healthy
    assert "Hard exudates near the fovea" in diseased


def test_nothing_of_another_patient_appears(clinic):
    for grade in RETINA:
        text = clinic.draft(seen_as(grade)).text
        assert not re.search(r"(?i)\d|okafor|may|black|male|left|right|\bO[DS]\b", text)


def test_age_sex_and_side_come_from_the_record(clinic):
    text = clinic.draft(seen_as("mild", record=WOMAN)).text
    assert text.startswith("80-year-old female. Left eye.")
    assert "right" not in clinic.draft(seen_as("mild", record=Record(eye=Eye.LEFT))).text.lower()


def test_unseen_and_denied_keywords_are_reflected(clinic):
    keywords = ("choroidal naevus", "no haemorrhage")
    text = clinic.draft(seen_as("moderate", keywords=keywords)).text
    assert "Choroidal naevus." in text
    assert "No haemorrhage." in text
    assert "Dot haemorrhages" not in text


def test_a_draft_does_not_depend_on_its_batch(clinic):
    examples = [seen_as(grade) for grade in RETINA]
    assert clinic.writer.drafter.draft(examples) == [
        clinic.writer.drafter.draft([e])[0] for e in examples
    ]


def test_it_drafts_the_same_after_saving_and_saves_nobodys_name(clinic):
    state = clinic.writer.state()
    metadata = json.dumps(state.metadata)
    loaded = Writer.from_state(State(json.loads(metadata), load(save(state.arrays))))
    example = seen_as("moderate", keywords=("drusen",), record=WOMAN)
    assert Clinic((), EYES, loaded).draft(example) == clinic.draft(example)
    assert "okafor" not in metadata.lower()


@pytest.mark.parametrize("name", marked(["phrases", "attention"]))
def test_the_same_seed_gives_the_same_model(name):
    first, second = (fit(name, seed=5).writer.state() for _ in range(2))
    assert first.metadata == second.metadata
    assert save(first.arrays) == save(second.arrays)
