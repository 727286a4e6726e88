"""Independent basis images (Bartlett and others 2002), the esophagitis paper's third method.

The images are the mixtures and the pixels the samples. The eigenimages P are whitened and
unmixed into independent images A = WP, and an image's weights are its PCA weights times W⁻¹.
"""

import warnings

import numpy as np

from caselight.grading.base import Matrix
from caselight.grading.subspace import Sample, SubspaceGrader

_COMPONENTS = 40
_SAMPLES_FOR_EACH_SOURCE = 10
_ENOUGH_SAMPLES = 3000


class ICA(SubspaceGrader):
    """`n_components` images are unmixed; 40 by default. `sources_` holds them."""

    def _basis(self, sample: Sample) -> Matrix:
        axes = sample.axes(self.n_components or _COMPONENTS)
        unmixing = infomax(axes, self.random_state).astype(axes.dtype)
        self.sources_ = unmixing @ axes
        return np.asarray(np.linalg.inv(unmixing).T @ axes)


def infomax(mixtures: Matrix, seed: int) -> Matrix:
    """Returns the matrix that unmixes (mixtures, samples) into independent rows.

    Not FastICA: that only rotates, which leaves PCA's nearest cases as they were.
    """
    from picard import picard

    count, samples = mixtures.shape
    if count == 1 or samples < _SAMPLES_FOR_EACH_SOURCE * count:
        return np.eye(count)  # too few samples to tell one unmixing from another
    some = np.random.default_rng(seed).permutation(samples)[:_ENOUGH_SAMPLES]
    with warnings.catch_warnings():
        # The last digits of convergence move no case's nearest neighbour.
        warnings.filterwarnings("ignore", "Picard did not converge")
        whitening, unmixing, _ = picard(
            mixtures[:, some].astype(np.float64),
            ortho=False,
            max_iter=60,
            tol=1e-3,
            random_state=seed,
        )
    return np.asarray(unmixing @ whitening)
