from caselight.grading.estimator import Estimator
from caselight.grading.methods.logistic import Logistic


class LogisticGrader(Estimator, Logistic):
    """The grader 'logistic' as a scikit-learn classifier."""
