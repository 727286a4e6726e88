"""The choices that a library begins with: its protocol, and whether its images are of eyes."""

from dataclasses import replace

from caselight.clinic.archive.carry_over import change_settings
from caselight.clinic.archive.protocols import Choice, GivenProtocol
from caselight.domain.errors import ConflictError
from caselight.store.store import Store
from caselight.store.transaction import Transaction


def is_settled(db: Transaction) -> bool:
    """Tells whether it is too late to choose another scale."""
    return not (db.cases.is_empty() and db.reports.is_empty())


def set_up(store: Store, scale: str | None, paired: bool, protocol: GivenProtocol | None) -> None:
    """Sets an empty library's protocol or scale. With neither, the first graded cases give it."""
    choice = Choice().given(protocol, scale)
    with store.write() as db:
        if is_settled(db):
            raise ConflictError("This library has cases or reports, so its scale is settled.")
        # A grade chosen on the old scale means nothing on the new one.
        for visit in db.visits.all():
            notes = tuple(replace(each, grades={}) for each in visit.decisions.notes)
            db.visits.update(
                visit.id, edited=False, decisions=replace(visit.decisions, notes=notes)
            )
        choice.apply(db)
        change_settings(db, {"paired": paired})
        db.log.add("chose the library's scale")


def set_paired(store: Store, paired: bool) -> None:
    with store.write() as db:
        change_settings(db, {"paired": paired})
        if (protocol := db.settings.protocol).paired != paired:
            raise ConflictError(f"This library's protocol ({protocol.title}) settles it.")
        db.log.add("said that the images are " + ("of eyes" if paired else "not of eyes"))
