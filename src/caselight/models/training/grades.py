"""Which of a scale's grades a library has the cases to learn, and what it is told of the rest."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from caselight.domain.case import Case
from caselight.domain.scale import Scale
from caselight.models.case_sites import case_sites
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.learnt_scale import LearntScale
from caselight.models.starter import FEWEST_TO_RECALIBRATE
from caselight.models.training.referral import FEWEST_SITES

_FEWEST_OF_A_GRADE = 3
"""A further scale, or a starter's, needs two grades that each have this many patients."""


@dataclass(frozen=True)
class GradeCounts:
    scale: Scale
    dataset: Dataset
    features: FeatureSource

    @cached_property
    def patients(self) -> int:
        return len(set(self.features.groups([case for _, case in self._graded])))

    def to_learn(self, starters: LearntScale | None) -> tuple[tuple[str, ...], list[str]]:
        """Returns the grades, which are none if the scale cannot be learnt, and notes."""
        scale, sizes = self.scale, Counter(grade for grade, _ in self._graded)
        is_main = scale is self.dataset.protocol.scale
        if starters and (lack := self._lack_to_recalibrate()):
            return (), [f"The starter's {scale.key} is unchecked. Recalibrating it takes {lack}."]
        if is_main and len(sizes) < 2:
            return (), [f"All cases have the grade '{g}', so none is given." for g in sizes]
        if not (is_main or self._has_two_grades):
            return (), [
                f"This model gives no {scale.key} grade. That takes two grades with "
                f"{_FEWEST_OF_A_GRADE} patients each, and {sizes.total() or 'no'} cases have one."
            ]
        # A grade that the starter knows is kept though no local case has it: it may be urgent.
        known = starters.grader.grades if starters else ()
        own = [grade for grade in scale.grades if grade not in known]
        notes = thin_grade_notes(own, sizes, "grade" if is_main else f"{scale.key} grade")
        return tuple(grade for grade in scale.grades if sizes[grade] or grade in known), notes

    @cached_property
    def _graded(self) -> list[tuple[str, Case]]:
        given = zip(self.dataset.grades_on(self.scale), self.dataset.cases, strict=True)
        return [(grade, case) for grade, case in given if grade and not case.retired]

    @property
    def _has_two_grades(self) -> bool:
        return sum(self._with(grade) >= _FEWEST_OF_A_GRADE for grade in self.scale.grades) >= 2

    def _with(self, grade: str) -> int:
        return len({case.record.patient or case.id for g, case in self._graded if g == grade})

    def _lack_to_recalibrate(self) -> str | None:
        """It takes what a threshold for referral does: well patients teach it not to refer."""
        if self.patients < FEWEST_TO_RECALIBRATE:
            return f"{FEWEST_TO_RECALIBRATE} graded patients, and there are {self.patients}"
        needs = self.dataset.protocol.needs_referral
        referable = {grade for grade in self.scale.grades if needs({self.scale.key: grade})}
        given, cases = zip(*self._graded, strict=True)
        sites = case_sites(cases, self.dataset.protocol)
        of_sites = [self.scale.worst(given[row] for row in site.rows) for site in sites]
        for does, grades in (("does", referable), ("does not", {*self.scale.grades} - referable)):
            count = sum(worst in grades for worst in of_sites)
            if referable and grades and count < FEWEST_SITES:
                return (
                    f"{FEWEST_SITES} eyes or organs whose grade {does} call for a referral, and "
                    f"there are {count}"
                )
        if not self._has_two_grades:
            return f"two grades with {_FEWEST_OF_A_GRADE} patients each"
        return None


def thin_grade_notes(grades: list[str], sizes: Counter[str], what: str) -> list[str]:
    notes = []
    if absent := [grade for grade in grades if not sizes[grade]]:
        notes.append(f"No case has the {what} {', '.join(absent)}, so this model never gives it.")
    if single := [grade for grade in grades if sizes[grade] == 1]:
        notes.append(
            f"Only one case has the {what} {', '.join(single)}. It is learnt, but cannot be "
            "checked and will often be missed: add more cases of it."
        )
    return notes
