"""A signed report, with all that any format needs to set it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caselight.domain.report import Part, Report, is_one_record
from caselight.exchange.clinic import Letterhead


@dataclass(frozen=True)
class Document:
    versions: tuple[Report, ...]
    """The visit's report and its amendments, up to the one that is set out."""
    images: Mapping[str, bytes]
    """The original files, by hash."""
    letterhead: Letterhead
    folder: Path
    """The library's folder, which holds its logo and fonts."""
    superseded_by: Report | None = None
    """The visit's latest version, where that is a later one."""

    @property
    def report(self) -> Report:
        return self.versions[-1]

    @property
    def patients_versions(self) -> tuple[Report, ...]:
        """This patient's versions. Identifiers rest on no other, since that may be erased."""
        return tuple(filter(self._is_this_patients, self.versions))

    @property
    def is_misfiled(self) -> bool:
        """Whether an amendment has since moved the report to another patient."""
        return not self._is_this_patients(self.superseded_by or self.report)

    @property
    def title(self) -> str:
        return "Amended imaging report" if self.report.version > 1 else "Imaging report"

    @property
    def grade_label(self) -> str:
        scale = self.report.scale
        return f"Grade ({scale.title})" if scale and scale.title else "Grade"

    @property
    def software_note(self) -> str:
        """The line on the software's part. It names no release, which an upgrade would change."""
        model = self.report.model
        part = f"suggested a reading (model {model})" if model else "suggested no reading"
        return (
            f"caselight {part}. The findings and grades are the signer's own. "
            "caselight is research software, not an approved medical device."
        )

    @property
    def codes(self) -> Mapping[str, Any]:
        return self.report.scale.codes if self.report.scale else {}

    def standard_codes(self, grade: str) -> list[dict[str, str]]:
        return list(self.codes.get("grades", {}).get(grade, ()))

    def heading(self, part: Part) -> str:
        return self.report.site_of(part.image).title

    def _is_this_patients(self, version: Report) -> bool:
        return is_one_record(version.record.identity, self.report.record.identity)
