"""Every prediction as a table, for a spreadsheet."""

from collections.abc import Sequence

from caselight.domain.protocol import Protocol
from caselight.intake.entry import DETAIL
from caselight.intake.spreadsheet import table_bytes
from caselight.models.case_sites import grade_on
from caselight.studies.evaluate.answers import Answer, SiteAnswer

_YES_NO = {True: "yes", False: "no", None: None}


def predictions_csv(sites: Sequence[SiteAnswer], protocol: Protocol) -> bytes:
    """Returns a row for each image, with its site's conclusion. Empty columns are left out."""
    rows = [
        _row(image, site, number, protocol)
        for number, site in enumerate(sites, start=1)
        for image in site.images
    ]
    filled = {name for row in rows for name, cell in row.items() if cell is not None}
    header = dict.fromkeys(name for row in rows for name in row if name in filled)
    return table_bytes(list(header), rows)


def _row(image: Answer, site: SiteAnswer, number: int, protocol: Protocol) -> dict[str, object]:
    case, reading, record = image.case, image.reading, image.case.record
    row: dict[str, object] = {
        "image": case.source,
        "patient": record.patient,
        "date": record.date,
        "eye": record.eye,
        "organ": case.organ,
        "site number": number,
        "model": reading.model,
        "status": reading.status,
        "reason": reading.reason,
        "site needs referral": _YES_NO[site.needs_referral],
        "site referred": _YES_NO[site.prediction.refer],
        "site refer probability": site.prediction.refer_probability,
        "image referred": _YES_NO[reading.refer],
        "image refer probability": reading.refer_probability,
    }
    for scale in protocol.scales:
        row[f"true {scale.key}"] = grade_on(scale, case, protocol)
        for level, grades in (("site", site.prediction.grades), ("image", reading.grades)):
            found = grades.get(scale.key)
            row[f"{level} {scale.key}"] = found and found.grade
            for grade in scale.grades:
                row[f"{level} {scale.key}: {grade}"] = found and found.probabilities.get(grade, 0)
    row |= {"predicted site": reading.predicted_site, "true report": case.report}
    row["draft"] = reading.draft if case.report else None
    return row | {DETAIL + heading: text for heading, text in case.details.items()}
