import json
from dataclasses import replace

import numpy as np
import pytest

from caselight.domain.errors import CaselightError
from caselight.domain.state import State
from caselight.drafting.base import Example
from caselight.drafting.paper.drafter import PaperDrafter
from caselight.drafting.paper.settings import DECODERS, FUSIONS, PAPER, Settings

pytestmark = pytest.mark.torch

SMALL = Settings(embedding=24, hidden=24, backward_hidden=8, dropout=0.1, rate=0.02, epochs=25)


def examples(count, seed):
    """Only the image tells the disc, and only the keywords tell the side."""
    random = np.random.default_rng(seed)
    made = []
    for index in range(count):
        disc, side = ("pale", "pink")[index % 2], ("left", "right")[index // 2 % 2]
        grid = random.normal(index % 2, 0.2, (4, 6))
        report = f"The disc is {disc}. Drusen, {side} eye."
        vector = grid[0].astype(np.float32)
        made.append(Example(vector, grid.astype(np.float16), (side,), report=report))
    return made


TRAIN, NEW = examples(64, seed=0), examples(8, seed=1)
REPORTS = [example.report for example in NEW]
UNREAD = [replace(example, report=None) for example in NEW]


@pytest.fixture(scope="module")
def drafter():
    return PaperDrafter(settings=SMALL).fit(TRAIN, [])


def test_it_learns_what_only_the_keywords_tell(drafter):
    asked = [replace(UNREAD[0], keywords=(side,)) for side in ("left", "RIGHT")]
    assert [draft.split(", ")[1] for draft in drafter.draft(asked)] == ["left eye.", "right eye."]


def test_it_learns_what_only_the_image_tells_even_without_keywords(drafter):
    drafts = drafter.draft([replace(example, keywords=()) for example in UNREAD])
    assert [draft.split(".")[0] for draft in drafts] == [r.split(".")[0] for r in REPORTS]


@pytest.mark.parametrize(
    ("decoder", "fusion"),
    [(name, "lstm") for name in DECODERS] + [("context", f) for f in FUSIONS if f != "lstm"],
)
def test_every_network_learns_both_and_survives_saving(decoder, fusion):
    state = PaperDrafter(decoder, fusion, settings=SMALL).fit(TRAIN, []).state()
    restored = PaperDrafter.from_state(State(json.loads(json.dumps(state.metadata)), state.arrays))
    assert restored.draft(UNREAD) == REPORTS


def test_without_a_fusion_keywords_change_nothing():
    drafter = PaperDrafter(fusion=None, settings=replace(SMALL, epochs=5)).fit(TRAIN, [])
    assert drafter.draft(UNREAD) == drafter.draft([replace(e, keywords=()) for e in UNREAD])


def test_a_draft_does_not_depend_on_its_batch(drafter):
    asked = [*UNREAD[:3], replace(UNREAD[3], keywords=("never seen", "left eye drusen"))]
    assert drafter.draft(asked) == [drafter.draft([example])[0] for example in asked]


def test_the_same_seed_gives_the_same_model():
    brief = replace(SMALL, epochs=1)
    first, again, other = (
        PaperDrafter(seed=seed, settings=brief).fit(TRAIN, []).state().arrays for seed in (1, 1, 2)
    )
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["output.weight"], other["output.weight"])


def test_training_stops_once_validation_gets_worse():
    contrary = [replace(example, report="Eye left is drusen the.") for example in NEW]
    patient = replace(SMALL, epochs=None)
    assert PaperDrafter(settings=patient).fit(TRAIN, contrary).steps == 20


def test_the_papers_preset_is_two_epochs_of_64():
    assert PaperDrafter(settings=PAPER).fit(examples(65, seed=0), NEW).steps == 4


def test_bad_input_is_named(drafter):
    with pytest.raises(CaselightError, match="no fusion 'max'"):
        PaperDrafter(fusion="max")
    with pytest.raises(CaselightError, match="Add more cases"):
        PaperDrafter().fit([replace(TRAIN[0], report="Pale disc", keywords=())], [])
    with pytest.raises(CaselightError, match="beams"):
        drafter.draft(UNREAD, beams=0)
