"""The choices that a library begins with: its scale, and whether its images are of eyes."""

from caselight.clinic.archive.scales import replace_scale
from caselight.domain.errors import ConflictError
from caselight.domain.scale import is_paired, named_scale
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
        for image in (image for visit in db.visits.all() for image in visit.images):
            db.visits.update_image(image.id, chosen=False, chosen_grade=None)
        replace_scale(db, stated)
        db.settings.set("paired", is_paired(stated, paired))
        db.log.add("chose the library's scale")


def set_paired(store: Store, paired: bool) -> None:
    with store.write() as db:
        if (scale := db.settings.scale) and is_paired(scale, paired) != paired:
            raise ConflictError(f"This library's scale is for the {scale.organ}, which settles it.")
        db.settings.set("paired", paired)
        db.log.add("said that the images are " + ("of eyes" if paired else "not of eyes"))
