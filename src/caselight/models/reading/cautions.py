"""What a reading warns of, beside what its draft warns of."""

from collections.abc import Sequence, Set

from caselight.domain.case import Case
from caselight.domain.identity import is_same_person
from caselight.domain.reading import Reading
from caselight.domain.record import Record


def twin_warnings(record: Record, twins: Sequence[Case], learnt_from: Set[int]) -> list[str]:
    """Returns the warnings due where `twins`, cases of the library, are this very picture."""
    named = [case for case in twins if record.patient and case.record.patient]
    others = {
        "patient": [c for c in named if not is_same_person(record.identity, c.record.identity)],
        "eye": [c for c in twins if record.eye and c.record.eye not in (None, record.eye)],
    }
    warnings = [
        f"This very picture is in the library under another {field} ({_named(cases)}). "
        f"Check the {field}."
        for field, cases in others.items()
        if cases
    ]
    if learnt := [case for case in twins if case.id in learnt_from]:
        warnings.append(
            f"The model learnt from this very picture ({_named(learnt)}), so this is no second "
            "opinion."
        )
    return warnings


def grade_warnings(reading: Reading) -> list[str]:
    grade, warnings = reading.grade, []
    agreeing = sum(neighbour.grade == grade for neighbour in reading.nearest)
    if grade and 2 * agreeing < len(reading.nearest):
        warnings.append(
            f"The nearest cases disagree with the grade: {agreeing} of {len(reading.nearest)} "
            f"{'is' if agreeing == 1 else 'are'} {grade}."
        )
    return warnings


def _named(cases: Sequence[Case]) -> str:
    return f"case{'s' if len(cases) > 1 else ''} {', '.join(str(case.id) for case in cases)}"
