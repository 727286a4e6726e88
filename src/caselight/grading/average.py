"""The mean of the ridge and vote graders, which go wrong on different cases."""

from caselight.grading.base import Labels, Matrix
from caselight.grading.ridge import RidgeGrader
from caselight.grading.vote import VoteGrader


class AverageGrader(RidgeGrader, VoteGrader):
    def _learn_estimate(self, cases: Matrix, labels: Labels) -> None:
        RidgeGrader._learn_estimate(self, cases, labels)
        VoteGrader._learn_estimate(self, cases, labels)

    def estimate(self, cases: Matrix) -> Matrix:
        return (RidgeGrader.estimate(self, cases) + VoteGrader.estimate(self, cases)) / 2
