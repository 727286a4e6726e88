"""Which DICOM object an image came from."""

from typing import NamedTuple


class Instance(NamedTuple):
    """An object keeps its UID when it is sent again with a corrected header."""

    uid: str
    """The SOP Instance UID."""
    frame: int | None = None
    """Counted from 1, where the object has several frames."""
