import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.metrics.captions import caption_scores, score_pairs
from tests.metrics.coco import coco_scores

REFERENCES = [
    "43 year old female macular hole",
    "red free image of the left macula",
    "fundus photograph of the right eye with drusen",
]
DRAFTS = ["43 year old male macular hole", "image of the left macula", "drusen"]


def texts(shortest):
    words = st.sampled_from(["no", "left", "disc", "haze", "眼"])
    return st.lists(words, min_size=shortest, max_size=12).map(" ".join)


def test_known_values():
    # Digits are no scoring words, so the age is spelt as one.
    references, drafts = ([t.replace("43", "forty") for t in ts] for ts in (REFERENCES, DRAFTS))
    scores = caption_scores(references, drafts)
    del scores["bleu_avg"]
    expected = [0.433003, 0.398853, 0.350178, 0.300124, 3.976311, 0.612413]
    assert list(scores.values()) == pytest.approx(expected, abs=1e-6)


def test_cider_of_a_single_pair_is_zero():
    assert caption_scores(REFERENCES[:1], REFERENCES[:1])["cider"] == 0


def test_texts_without_words_match_nothing():
    assert caption_scores(["12", "..."], ["", "!"])["bleu_avg"] == 0


@given(st.lists(st.tuples(texts(1), texts(0)), min_size=1, max_size=8))
def test_equal_to_pycocoevalcap_on_any_texts(pairs):
    references, drafts = zip(*pairs, strict=True)
    expected = coco_scores(references, drafts)
    assert caption_scores(references, drafts) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "column"), [("csdi", "report"), ("csdi", "report_zh"), ("medpix", "report")]
)
def test_equal_to_pycocoevalcap_on_real_reports(shared_data, name, column):
    with (shared_data / name / "cases.csv").open(encoding="utf-8") as table:
        rows = sorted(csv.DictReader(table), key=lambda row: row["patient"])[:400]
    reports = [row[column] for row in rows]
    expected = coco_scores(reports[1:], reports[:-1])
    assert caption_scores(reports[1:], reports[:-1]) == pytest.approx(expected, abs=1e-6)


def test_a_resample_scores_as_the_repeated_texts_do():
    rows = [0, 0, 2]
    resampled = score_pairs(REFERENCES, DRAFTS).summary(np.array(rows))
    repeated = caption_scores([REFERENCES[i] for i in rows], [DRAFTS[i] for i in rows])
    del resampled["cider"], repeated["cider"]
    assert resampled == pytest.approx(repeated)
