"""The choices that a new library begins with."""

import sqlalchemy as sa

from caselight.clinic.archive.scales import settle_scale
from caselight.domain.errors import ConflictError
from caselight.domain.scale import named_scale
from caselight.store.access_log import log
from caselight.store.room_schema import reports, visit_images
from caselight.store.schema import cases
from caselight.store.settings import set_setting
from caselight.store.store import Store


def is_settled(db: sa.Connection) -> bool:
    """Whether it is too late to choose another scale."""
    return any(db.scalar(sa.select(key).limit(1)) for key in (cases.c.id, reports.c.uid))


def set_up(store: Store, by: str, scale: str | None, paired: bool) -> None:
    """`scale` is as for `add`. Without one, the first graded cases that are added give it."""
    stated = named_scale(scale) if scale else None
    with store.database.write() as db:
        if is_settled(db):
            raise ConflictError("This library has cases or reports, so its scale is settled.")
        set_setting(db, "scale", None)
        settle_scale(db, stated, grades=(), new_grades=False)
        set_setting(db, "paired", stated.paired if stated and stated.organ else paired)
        # A grade chosen on the old scale means nothing on the new one.
        db.execute(sa.update(visit_images).values(chosen=False, chosen_grade=None))
        log(db, by, "chose the library's scale")
