from caselight.grading.estimator import Estimator
from caselight.grading.methods.fisher import Fisher


class FisherGrader(Estimator, Fisher):
    """The grader 'fisher' as a scikit-learn classifier."""
