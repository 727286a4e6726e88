"""Saving a photograph without loss, and quickly."""

import numpy as np
from imagecodecs import PNG, png_encode
from PIL import Image


def png_of(picture: Image.Image) -> bytes:
    # A photograph has no repeats to search for, so runs alone are quicker and no larger.
    method = {"filter": PNG.FILTER.PAETH, "strategy": PNG.STRATEGY.RLE}
    return bytes(png_encode(np.asarray(picture), **method))
