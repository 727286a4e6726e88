"""The images of a research copy: what would leave, which are held back, and passing those."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from PIL import Image
from scipy.spatial import ConvexHull

from caselight.domain.case import Case
from caselight.domain.errors import InvalidValueError
from caselight.domain.hashing import content_hash
from caselight.images.burned_in import says_burned_in
from caselight.images.decode import decode, read_file
from caselight.images.field import blank_outside_field, find_field
from caselight.images.forms import HEAD_BYTES, Form, form_of
from caselight.images.lettering import has_lettering
from caselight.images.png import png_of
from caselight.store.store import Store

_MOST_FIELD = 0.98  # of the frame; a dark corner is no border


class ResearchImage:
    """A case's image as it would leave: pixels only, and black outside the field of view."""

    def __init__(self, store: Store, case: Case) -> None:
        self._original = read_file(store.images.path(case.image))
        self._whole = decode(self._original)
        self._picture = blank_outside_field(self._whole)
        self.pixels = _pixel_hash(self._picture)

    def doubt(self, burned_in: Collection[str]) -> str | None:
        """Returns why it may carry a name, if it may. `burned_in` has the UIDs that said so."""
        if form_of(self._original[:HEAD_BYTES]) is Form.DICOM:
            from caselight.images.dicom_header import read_header  # pydicom is slow to import

            uid = read_header(self._original).get("SOPInstanceUID")
            if says_burned_in(self._original) or str(uid).strip("\0 ") in burned_in:
                return "its header says Burned In Annotation"
        if ConvexHull(find_field(self._whole).outline).volume > _MOST_FIELD:
            return "it has no border to blank"
        return "it seems to have lettering over the field" if has_lettering(self._picture) else None

    def png(self) -> bytes:
        return png_of(self._picture)


def review_name(case: Case) -> str:
    return f"case-{case.id}.png"


def pass_images(store: Store, paths: Sequence[Path]) -> int:
    """Lets held-back images into research copies, and returns their count.

    A pass is for the pixels that were looked at, so it lapses if ever more of the image is shown.
    """
    passed = dict(_reviewed(store, paths))
    with store.write() as db:
        for case, pixels in passed.items():
            db.passed_images.add(db.cases.get(case).id, pixels)
            db.log.add("passed for research the image of", f"case {case}")
    return len(passed)


def _reviewed(store: Store, paths: Sequence[Path]) -> Iterator[tuple[int, str]]:
    for file in (f for path in paths for f in (path.glob("case-*") if path.is_dir() else [path])):
        named = re.fullmatch(r"case-(\d{1,15})\.png", file.name)
        with store.read() as db:
            case = db.cases.get(int(named[1])) if named else None
        pixels = _pixel_hash(decode(read_file(file)))
        if case is None or ResearchImage(store, case).pixels != pixels:
            raise InvalidValueError(
                f"Nothing was passed, since {file} is not as --held-back wrote it from this "
                "library. An edit would not reach the copy: delete the file instead."
            )
        yield case.id, pixels


def _pixel_hash(picture: Image.Image) -> str:
    return content_hash(str(picture.size).encode() + picture.tobytes())
