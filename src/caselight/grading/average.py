from caselight.grading.estimator import Estimator
from caselight.grading.methods.average import Average


class AverageGrader(Estimator, Average):
    """The grader 'average' as a scikit-learn classifier."""
