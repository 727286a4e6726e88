"""A square picture as the patches that a vision transformer reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.features.backbone import Backbone
from caselight.features.base import regions_of


@dataclass(frozen=True)
class Patches:
    """The patches in a square's inscribed circle. The corners, a sixth of the work, are black."""

    backbone: Backbone
    side: int

    @property
    def cells(self) -> int:
        return self.side // self.backbone.patch

    @cached_property
    def in_circle(self) -> NDArray[np.intp]:
        y, x = (np.mgrid[: self.cells, : self.cells] + 0.5) / self.cells - 0.5
        return np.flatnonzero(np.hypot(y, x) < 0.52)

    def of(self, square: Image.Image) -> NDArray[np.float32]:
        """Returns (patches, 3 × patch × patch) pixels, standardised as the backbone expects."""
        mean, spread = np.array([self.backbone.mean, self.backbone.spread], np.float32) * 255
        pixels = (np.asarray(square, np.float32) - mean) / spread
        cells, patch = self.cells, self.backbone.patch
        patches = pixels.reshape(cells, patch, cells, patch, 3).transpose(0, 2, 4, 1, 3)
        return np.asarray(patches.reshape(cells * cells, -1)[self.in_circle])

    def regions(self, side: int) -> NDArray[np.intp]:
        """Returns each patch's region in a side × side grid."""
        return regions_of(self.cells, side)[self.in_circle]

    def positions(self, learnt: NDArray[np.float32]) -> NDArray[np.float32]:
        """Returns the position embeddings, resampled from the lattice that they were learnt on."""
        trained, cells = round(len(learnt) ** 0.5), self.cells
        identity = Image.fromarray(np.eye(trained, dtype=np.float32))
        # In 64 bits, so that BLAS's order of summing cannot reach the result. A last bit would
        # flip some 8-bit roundings, and the same image would get other features in another process.
        resample = np.asarray(identity.resize((trained, cells), Image.Resampling.BICUBIC), float)
        rows = resample @ learnt.reshape(trained, -1)
        lattice = resample @ rows.reshape(cells, trained, -1)
        return np.asarray(lattice.reshape(cells * cells, -1)[self.in_circle], np.float32)
