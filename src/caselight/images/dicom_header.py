"""What a DICOM file says of its patient and its eye."""

import io
import warnings
import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import pydicom
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset as read_elements
from pydicom.filereader import read_preamble

from caselight.domain import parsing
from caselight.domain.errors import InvalidValueError, UnreadableError
from caselight.domain.record import Eye, Record
from caselight.images.damage import damage_reported
from caselight.images.limits import check_bytes

# Real files bend the standard all the time. What matters to us is raised as an error.
warnings.filterwarnings("ignore", category=UserWarning, module="pydicom")

_Value = TypeVar("_Value")
_DATES = ("StudyDate", "AcquisitionDate", "AcquisitionDateTime", "SeriesDate", "ContentDate")
_META_GROUP = 2
_EYES = {"L": Eye.LEFT, "R": Eye.RIGHT}


def read_dataset(file: Path | BinaryIO, *, stop_before_pixels: bool = False) -> Dataset:
    """Returns the data set of a DICOM image. A stream is left open where reading stopped."""
    with (
        damage_reported(),
        file.open("rb") if isinstance(file, Path) else nullcontext(file) as stream,
    ):
        _check_inflated_size(stream)
        stream.seek(0)
        dataset = pydicom.dcmread(stream, force=True, stop_before_pixels=stop_before_pixels)
        if "TransferSyntaxUID" not in dataset.file_meta:
            is_implicit, _ = dataset.original_encoding
            dataset.file_meta.TransferSyntaxUID = (
                uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
            )
        if not (dataset.get("Rows") and dataset.get("Columns")):
            sop_class = uid.UID(dataset.get("SOPClassUID", "")).name
            if not sop_class or "Image" in sop_class:
                raise ValueError("it ends before its image does")
            raise UnreadableError(f"The DICOM file holds no image ({sop_class}).")
    return dataset


def read_header(file: Path | bytes) -> Dataset:
    return read_dataset(
        io.BytesIO(file) if isinstance(file, bytes) else file, stop_before_pixels=True
    )


def frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def record_of(header: Dataset) -> Record:
    """A value that is malformed counts as not known."""
    with damage_reported():
        dates = (_parsed(parsing.parse_date, _text(header, name)[:8]) for name in _DATES)
        return Record(
            patient=_parsed(parsing.parse_patient, _text(header, "PatientID")),
            name=_name(header),
            birth_date=_parsed(parsing.parse_date, _text(header, "PatientBirthDate")),
            date=next(filter(None, dates), None),
            eye=eye_of(header),
            age=_parsed(parsing.parse_age, _text(header, "PatientAge")),
            sex=_parsed(parsing.parse_sex, _text(header, "PatientSex")),
            issuer=_text(header, "IssuerOfPatientID") or None,
        )


def eye_of(header: Dataset, frame: int | None = None) -> Eye | None:
    """Returns the eye from Image Laterality, else Laterality, else Frame Laterality.

    Without `frame`, Frame Laterality counts only where all frames agree.
    """
    for name in ("ImageLaterality", "Laterality", "FrameLaterality"):
        if side := _text(header, name):
            return _EYES.get(side.upper())
    each = header.get("PerFrameFunctionalGroupsSequence") or []
    groups = [*(header.get("SharedFunctionalGroupsSequence") or [])]
    groups += each if frame is None else each[frame : frame + 1]
    sides = {
        _text(anatomy, "FrameLaterality").upper()
        for group in groups
        for anatomy in group.get("FrameAnatomySequence") or ()
    }
    return _EYES.get(sides.pop()) if len(sides) == 1 else None


def _check_inflated_size(stream: BinaryIO) -> None:
    """Refuses a deflated file past the size limit, which pydicom would inflate whole."""
    read_preamble(stream, force=True)
    meta = read_elements(stream, False, True, stop_when=lambda tag, *_: tag.group != _META_GROUP)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while block := stream.read(2**14):
            size += len(inflater.decompress(block))
            check_bytes(size)


def _name(header: Dataset) -> str | None:
    """Returns the name as "Family, Given Middle", in the first script that is filled in."""
    written = next(filter(lambda s: s.strip("^ "), _text(header, "PatientName").split("=")), "")
    family, *others = written.split("^")
    given = " ".join(filter(None, others[:2]))
    return ", ".join(filter(None, (family, given))) or None


def _text(dataset: Dataset, name: str) -> str:
    return str(dataset.get(name) or "").strip("\0 ")


def _parsed(parse: Callable[[str], _Value], text: str) -> _Value | None:
    with suppress(InvalidValueError):
        return parse(text)
    return None
