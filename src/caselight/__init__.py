"""A second reader for retinal photographs and endoscopy stills."""

from caselight.domain.errors import CaselightError
from caselight.library import Library

__all__ = ["CaselightError", "Library"]
