"""The mean of the ridge and vote graders, which go wrong on different cases."""

from caselight.grading.base import Labels, Matrix
from caselight.grading.methods.ridge import Ridge
from caselight.grading.methods.vote import Vote


class Average(Ridge, Vote):
    def _learn_estimate(self, cases: Matrix, labels: Labels) -> None:
        Ridge._learn_estimate(self, cases, labels)
        Vote._learn_estimate(self, cases, labels)

    def estimate(self, cases: Matrix) -> Matrix:
        return (Ridge.estimate(self, cases) + Vote.estimate(self, cases)) / 2
