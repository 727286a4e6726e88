from caselight.grading.estimator import Estimator
from caselight.grading.methods.vote import Vote


class VoteGrader(Estimator, Vote):
    """The grader 'vote' as a scikit-learn classifier."""
