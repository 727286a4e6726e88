from caselight.grading.estimator import Estimator
from caselight.grading.methods.ica import ICA


class ICAGrader(Estimator, ICA):
    """The grader 'ica' as a scikit-learn classifier."""
