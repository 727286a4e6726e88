"""One error for a damaged file, on which decoders raise every kind of exception."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import UnidentifiedImageError

from caselight.domain.errors import UnreadableError


@contextmanager
def damage_reported() -> Iterator[None]:
    """Turns whatever a decoder raises into an `UnreadableError` that says what to do."""
    try:
        yield
    except UnreadableError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableError(
            "The file is no image that caselight knows, or its start is damaged. Export it as "
            "JPEG, PNG, TIFF or DICOM."
        ) from error
    except Exception as error:
        cause = " ".join(str(error).split())[:160].rstrip(".") or type(error).__name__
        raise UnreadableError(
            f"The file is damaged or truncated ({cause}). Copy or export it again."
        ) from error
