"""One entry into the library. A case is its image's content and its patient."""

from dataclasses import asdict, dataclass, field
from typing import Any

from caselight.domain.case import Case
from caselight.domain.errors import InvalidValueError
from caselight.intake.entry import Entry
from caselight.intake.resent import has_same_pixels
from caselight.store.images import ImageFiles
from caselight.store.transaction import Transaction

_NOT_SIGNED_FOR = ("keywords", "split")


@dataclass(frozen=True)
class Difference:
    source: str
    case: int
    column: str
    old: str
    new: str
    applied: bool


@dataclass
class Merger:
    update: bool
    files: ImageFiles
    added: int = 0
    present: int = 0
    changed: int = 0
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_spare_files: bool = False
    """Whether a file was stored that turned out to be a known image with another header."""

    def merge(self, db: Transaction, entry: Entry, image: str) -> None:
        resent = [
            case
            for case in (db.cases.of_instance(entry.instance) if entry.instance else ())
            if case.image != image and has_same_pixels(self.files.path(case.image), entry.file)
        ]
        others = db.cases.of_image(image) + resent
        if case := _same_case(entry, others):
            self.has_spare_files |= case in resent
            self._complete(db, case, entry)
            return
        db.cases.insert(image, entry.source, entry.record, entry.instance, **_findings(entry))
        self.added += 1
        if others:
            self.notes.append(
                f"{entry.source} of patient {entry.record.patient} is the same image as case "
                f"{others[0].id} of patient {others[0].record.patient}. Both are kept, and never "
                "split across folds. Check whose it is."
            )

    def _complete(self, db: Transaction, case: Case, entry: Entry) -> None:
        old, new = (asdict(known.record) | _findings(known) for known in (case, entry))
        given = {n: v for n, v in new.items() if not _is_blank(v) and _differs(old[n], v)}
        locked = [name for name in given if case.signed and _is_signed_for(name, old[name])]
        if locked and self.update:
            raise InvalidValueError(
                f"The {locked[0]} of case {case.id} comes from a signed report, which only an "
                "amendment can change."
            )
        changes = {}
        for name, value in given.items():
            is_filling = _is_blank(old[name]) and name not in locked
            if is_filling or self.update:
                changes[name] = value
            if not is_filling:
                shown = _shown(old[name]), _shown(value)
                self.differences.append(
                    Difference(entry.source, case.id, name, *shown, self.update)
                )
        if changes:
            db.cases.change(case.id, **changes)
            self.changed += 1
        else:
            self.present += 1


def _same_case(entry: Entry, cases: list[Case]) -> Case | None:
    # A patient who is not known is a blank like any other.
    for patient in (entry.record.patient, None):
        for case in cases:
            if case.record.patient == patient:
                return case
    if entry.record.patient is not None or not cases:
        return None
    if len(cases) > 1 and (entry.grade or entry.report or entry.keywords):
        raise InvalidValueError("The library has this image under several patients. Say which.")
    return cases[0]


def _findings(known: Entry | Case) -> dict[str, Any]:
    return {name: getattr(known, name) for name in ("keywords", "grade", "report", "split")}


def _is_signed_for(name: str, old: Any) -> bool:
    return name in ("grade", "report") or not (name in _NOT_SIGNED_FOR or _is_blank(old))


def _is_blank(value: Any) -> bool:
    return value in (None, (), "")


def _differs(old: Any, new: Any) -> bool:
    if isinstance(new, tuple):
        return set(map(str.casefold, old)) != set(map(str.casefold, new))
    return bool(old != new)


def _shown(value: Any) -> str:
    return "; ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
