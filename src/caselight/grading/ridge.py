from caselight.grading.estimator import Estimator
from caselight.grading.methods.ridge import Ridge


class RidgeGrader(Estimator, Ridge):
    """The grader 'ridge' as a scikit-learn classifier."""
