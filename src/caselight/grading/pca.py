from caselight.grading.estimator import Estimator
from caselight.grading.methods.pca import PCA


class PCAGrader(Estimator, PCA):
    """The grader 'pca' as a scikit-learn classifier."""
