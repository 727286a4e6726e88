"""What a reading warns of, beside what its draft warns of."""

from collections.abc import Sequence, Set

from caselight.domain.case import Case
from caselight.domain.reading import Neighbour
from caselight.domain.record import Record
from caselight.grading.calibrated import Opinion


def twin_warnings(record: Record, twins: Sequence[Case], learnt_from: Set[int]) -> list[str]:
    """`twins` are the library's cases that are this very picture."""
    warnings = []
    for field in ("patient", "eye"):
        given = getattr(record, field)
        if given and (
            others := [c for c in twins if getattr(c.record, field) not in (None, given)]
        ):
            warnings.append(
                f"This very picture is in the library under another {field} ({_named(others)}). "
                f"Check the {field}."
            )
    if learnt := [case for case in twins if case.id in learnt_from]:
        warnings.append(
            f"The model learnt from this very picture ({_named(learnt)}), so this is no second "
            "opinion."
        )
    return warnings


def grade_warnings(opinion: Opinion, nearest: Sequence[Neighbour]) -> list[str]:
    warnings = []
    agreeing = sum(neighbour.grade == opinion.grade for neighbour in nearest)
    if 2 * agreeing < len(nearest):
        warnings.append(
            f"The nearest cases disagree with the grade: {agreeing} of {len(nearest)} "
            f"{'is' if agreeing == 1 else 'are'} {opinion.grade}."
        )
    if opinion.probabilities[opinion.runner_up] > opinion.probabilities[opinion.grade]:
        warnings.append(
            f"'{opinion.runner_up}' is likelier than '{opinion.grade}'. The grade is not always "
            "the likeliest, or rare grades would be missed."
        )
    return warnings


def _named(cases: Sequence[Case]) -> str:
    return f"case{'s' if len(cases) > 1 else ''} {', '.join(str(case.id) for case in cases)}"
