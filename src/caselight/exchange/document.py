"""A signed report, with all that any format needs to set it out."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from caselight.domain.headings import image_heading
from caselight.domain.report import Part, Report
from caselight.domain.scale import Scale
from caselight.exchange.clinic import Letterhead

SOFTWARE_VERSION = version("caselight")
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Document:
    versions: tuple[Report, ...]
    """The visit's report and its amendments, up to the one that is set out."""
    images: Mapping[str, bytes]
    """The original files, by hash."""
    scale: Scale | None
    letterhead: Letterhead
    folder: Path
    """The library's, for its logo and fonts."""

    @property
    def report(self) -> Report:
        return self.versions[-1]

    @property
    def patients_versions(self) -> tuple[Report, ...]:
        """Those signed for this patient. Identifiers rest on no others, which `erase` may take."""
        patient = self.report.record.patient
        return tuple(one for one in self.versions if one.record.patient == patient)

    @property
    def title(self) -> str:
        return "Amended imaging report" if self.report.version > 1 else "Imaging report"

    @property
    def grade_label(self) -> str:
        return f"Grade ({self.scale.title})" if self.scale and self.scale.title else "Grade"

    @property
    def software_note(self) -> str:
        model = self.report.model
        part = f"suggested a reading (model {model})" if model else "suggested no reading"
        return (
            f"caselight {SOFTWARE_VERSION} {part}. The findings and grades are the signer's own. "
            "caselight is research software, not an approved medical device."
        )

    def heading(self, part: Part) -> str:
        at = next(at for at, other in enumerate(self.report.parts) if other is part)
        return image_heading([other.eye for other in self.report.parts], at)

    def standard_codes(self, grade: str) -> list[dict[str, str]]:
        return list(self.codes.get("grades", {}).get(grade, ()))

    def grade_kind(self, part: Part) -> dict[str, str] | None:
        """The standard code for "the grade of this eye", if the scale has one."""
        code: dict[str, str] | None = self.codes.get("level", {}).get(part.eye)
        return code

    @property
    def codes(self) -> Mapping[str, Any]:
        return self.scale.codes if self.scale else {}


def derived_id(report: Report, purpose: str) -> uuid.UUID:
    """The same on every export, so that a receiver knows a retry for what it is."""
    return uuid.uuid5(uuid.UUID(report.uid), purpose)


def plain_text(text: str) -> str:
    """Without the control characters that no format can hold. Line breaks stay."""
    return _UNPRINTABLE.sub(" ", "\n".join(text.splitlines())).strip()
