from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.domain.protocol_file import ProtocolSource, named_protocol
from caselight.findings.reader import reader_of
from caselight.metrics.faults import Drafted
from caselight.metrics.meaning import count_meaning, edit_distance


def test_findings_count_by_meaning_and_borrowed_ones_apart():
    reader = reader_of(named_protocol("diabetic-eye").protocol())
    draft, reference = (
        "Drusen. Hard exudates. CWS.",
        "No exudates. Drusen, cotton wool spots, VH, NVD.",
    )
    figures = count_meaning([Drafted(draft, reference, keywords=("drusen",))], reader).summary()
    assert figures["finding_precision"] == pytest.approx(2 / 3)
    assert (figures["finding_recall"], figures["borrowed_precision"]) == (0.5, 0.5)


def test_without_a_protocol_the_findings_are_the_keywords_words():
    cases = [
        Drafted("A zorb. No glim.", "Zorb and glim.", keywords=("zorb",)),
        Drafted("A glim.", "A glim.", keywords=("glim",)),
    ]
    figures = count_meaning(cases, reader_of(ProtocolSource().protocol())).summary()
    assert (figures["finding_precision"], figures["borrowed_precision"]) == (1, None)
    assert figures["finding_recall"] == pytest.approx(2 / 3)
    assert figures["words_to_change"] == pytest.approx(2 / 6)


@given(st.text("abc", max_size=7), st.text("abc", max_size=7))
def test_the_words_to_change_are_levenshteins_distance(draft, reference):
    @cache
    def by_definition(one, other):
        if not (one and other):
            return len(one + other)
        replaced = by_definition(one[1:], other[1:]) + (one[0] != other[0])
        return min(replaced, by_definition(one[1:], other) + 1, by_definition(one, other[1:]) + 1)

    assert edit_distance(list(draft), list(reference)) == by_definition(draft, reference)
