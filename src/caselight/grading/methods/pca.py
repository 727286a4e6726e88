"""Eigenfaces (Turk and Pentland 1991), the esophagitis paper's first method.

The mean image Ψ is taken from each image Γ, and Φ = Γ − Ψ is described by its weights
ω = uᵀΦ on the leading eigenvectors u of the covariance.
"""

from caselight.grading.base import Matrix
from caselight.grading.subspace import MOST_COMPONENTS, Sample, SubspaceGrader


class PCA(SubspaceGrader):
    """`n_components` eigenimages are kept; 100 by default."""

    def _basis(self, sample: Sample) -> Matrix:
        return sample.axes(self.n_components or MOST_COMPONENTS)
