"""Telling a DICOM object that is sent again from another picture under the same UID."""

from pathlib import Path

import numpy as np

from caselight.domain.errors import UnreadableError
from caselight.images.decode import decode, read_file

_MOST_DIFFERENCE = 8  # of 255, which two JPEG decoders stay well within


def has_same_pixels(first: Path, second: Path) -> bool:
    """Tells whether two files show one picture. Some devices give many pictures one UID."""
    try:
        ours, theirs = (np.asarray(decode(read_file(file)), np.int16) for file in (first, second))
    except UnreadableError:
        return False
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= _MOST_DIFFERENCE)
