"""One image of one patient, with what is known of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from caselight.domain.record import Record


@dataclass(frozen=True, slots=True)
class Case:
    id: int
    image: str
    """The SHA-256 of the original file."""
    source: str
    record: Record = field(default_factory=Record)
    keywords: tuple[str, ...] = ()
    grade: str | None = None
    report: str | None = None
    split: str | None = None
    retired: str | None = None
    """Why the case is out of use: "pruned" or "by hand". None while it is in use."""
    signed: bool = False
    """Whether the grade and the text come from a report that was signed here."""


def patient_groups(patients: Sequence[str | None], images: Sequence[str]) -> list[int]:
    """A number for each case. Cases with the same number must never be split across folds.

    Those are one patient's cases, and the cases of any patients who share an image.
    """
    leader = list(range(len(images)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    for keys in (patients, images):
        first_seen: dict[str, int] = {}
        for index, key in enumerate(keys):
            if key is not None:
                leader[find(index)] = find(first_seen.setdefault(key, index))
    return [find(index) for index in range(len(images))]


def groups_of(cases: Sequence[Case]) -> list[int]:
    return patient_groups([case.record.patient for case in cases], [case.image for case in cases])
