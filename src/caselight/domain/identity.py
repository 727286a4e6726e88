"""Who a patient is. Every comparison of two patients goes through this module.

An ID alone does not tell: a spreadsheet turns 0042 into 42, and two hospitals both have a
patient 7. So there are two questions, and each errs on its own safe side.

- `is_same_person` must hold before anything is joined, shown as a history, or erased.
- `groups.patient_groups` gathers all who *may* be one person, for privacy and for folds.
"""

import datetime
import re
import unicodedata
from typing import NamedTuple

from caselight.domain.names import is_same_name, names_agree


class Identity(NamedTuple):
    """The part of a record that tells who the patient is. None stands for not known."""

    patient: str | None = None
    issuer: str | None = None
    name: str | None = None
    birth_date: datetime.date | None = None
    sex: str | None = None

    def __str__(self) -> str:
        details = (
            self.name,
            self.birth_date and f"born {self.birth_date}",
            self.sex,
            self.issuer and f"issuer {self.issuer}",
        )
        known = "; ".join(str(detail) for detail in details if detail)
        return (f"ID {self.patient}" if self.patient else "no ID") + (known and f" ({known})")


def id_key(patient: str) -> str:
    """Returns one spelling for 0042, 42 and 42.0, and for ab77 and AB-77."""
    plain = re.sub(r"(?<=\d)\.0$", "", unicodedata.normalize("NFKC", patient).casefold())
    return re.sub(r"^0+(?=.)|(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]", "", plain)) or plain


def differences(first: Identity, second: Identity) -> list[str]:
    """Returns the fields, other than the ID, in which the two contradict each other."""
    agrees = {
        "issuer": _issuers_agree(first, second),
        "name": first.name == second.name or names_agree(first.name, second.name),
        "birth_date": len({first.birth_date, second.birth_date} - {None}) < 2,
        "sex": len({first.sex, second.sex} - {None}) < 2,
    }
    return [field for field, does in agrees.items() if not does]


def has_same_id(first: Identity, second: Identity) -> bool:
    """Tells whether a PACS would file the two in one record: by their ID and its issuer."""
    return bool(first.patient) and first.patient == second.patient and _issuers_agree(first, second)


def is_same_person(first: Identity, second: Identity) -> bool:
    """Tells whether nothing speaks against it, and the ID, or name and birth date, speak for it."""
    if first.patient is None or first.patient != second.patient:
        born_alike = first.birth_date is not None and first.birth_date == second.birth_date
        if not (born_alike and is_same_name(first.name, second.name)):
            return False
        if first.patient and second.patient and id_key(first.patient) != id_key(second.patient):
            return False
    return not differences(first, second)


def _issuers_agree(first: Identity, second: Identity) -> bool:
    return len({each.casefold() for each in (first.issuer, second.issuer) if each}) < 2
