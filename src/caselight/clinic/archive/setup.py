"""The choices that a library begins with: its scale, and whether its images are of eyes."""

from dataclasses import replace

from caselight.clinic.archive.scales import replace_scale
from caselight.domain.errors import ConflictError
from caselight.domain.protocol_file import named_scale
from caselight.store.store import Store
from caselight.store.transaction import Transaction


def is_settled(db: Transaction) -> bool:
    """Tells whether it is too late to choose another scale."""
    return not (db.cases.is_empty() and db.reports.is_empty())


def set_up(store: Store, scale: str | None, paired: bool) -> None:
    """Sets an empty library's scale, as for `add`. With None, the first graded cases give it."""
    stated = named_scale(scale) if scale else None
    with store.write() as db:
        if is_settled(db):
            raise ConflictError("This library has cases or reports, so its scale is settled.")
        # A grade chosen on the old scale means nothing on the new one.
        for visit in db.visits.all():
            notes = tuple(replace(each, grades={}) for each in visit.decisions.notes)
            db.visits.update(
                visit.id, edited=False, decisions=replace(visit.decisions, notes=notes)
            )
        db.settings.set("paired", paired)
        replace_scale(db, stated)
        db.log.add("chose the library's scale")


def set_paired(store: Store, paired: bool) -> None:
    with store.write() as db:
        db.settings.set("paired", paired)
        if (protocol := db.settings.protocol).paired != paired:
            raise ConflictError(f"This library's protocol ({protocol.title}) settles it.")
        replace_scale(db, protocol.scale)
        db.log.add("said that the images are " + ("of eyes" if paired else "not of eyes"))
