"""The mean of the ridge and vote graders, which go wrong on different cases."""

from caselight.grading.base import Matrix, TrainingPart
from caselight.grading.methods.ridge import Ridge
from caselight.grading.methods.vote import Vote


class Average(Ridge, Vote):
    def _learn_estimate(self, part: TrainingPart) -> None:
        Ridge._learn_estimate(self, part)
        Vote._learn_estimate(self, part)

    def estimate(self, cases: Matrix) -> Matrix:
        return (Ridge.estimate(self, cases) + Vote.estimate(self, cases)) / 2
