"""Eigenfaces (Turk and Pentland 1991), the esophagitis paper's first method.

The mean image Ψ is taken from each image Γ, and Φ = Γ − Ψ is described by its weights
ω = uᵀΦ on the leading eigenvectors u of the covariance.
"""

from typing import Any

from numpy.typing import NDArray

from caselight.grading.base import Labels, Matrix
from caselight.grading.subspace import MOST_COMPONENTS, SubspaceGrader, principal_axes


class PCA(SubspaceGrader):
    """`n_components` eigenimages are kept; 100 by default."""

    def _basis(self, centred: Matrix, labels: Labels, groups: NDArray[Any]) -> Matrix:
        return principal_axes(centred, self.n_components or MOST_COMPONENTS)[0]
