"""Whether a file itself says that there is text in its pixels."""

from pathlib import Path


def says_burned_in(dicom_file: Path | bytes) -> bool:
    from caselight.images.dicom_header import read_header  # pydicom is slow to import

    return str(read_header(dicom_file).get("BurnedInAnnotation")).strip().upper() == "YES"
