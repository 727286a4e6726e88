"""A library at a glance, and the choices that a new one begins with."""

from dataclasses import dataclass

import sqlalchemy as sa

from caselight.domain.errors import ConflictError
from caselight.domain.scale import named_scale
from caselight.store.access_log import log
from caselight.store.room_schema import reports, visit_images
from caselight.store.schema import cases
from caselight.store.settings import get_setting, set_setting
from caselight.store.store import Store
from caselight.workflows.scales import settle_scale


@dataclass(frozen=True)
class Count:
    grade: str | None
    retired: str | None
    cases: int


@dataclass(frozen=True)
class Agreement:
    """How often doctors changed what one model gave them, in signed images."""

    model: int
    grades: int
    grades_changed: int
    drafts: int
    drafts_changed: int


def is_set_up(db: sa.Connection) -> bool:
    return get_setting(db, "paired") is not None or bool(db.scalar(sa.select(cases.c.id).limit(1)))


def set_up(store: Store, by: str, scale: str | None, paired: bool) -> None:
    """`scale` is as for `add`. Without one, the first graded cases that are added give it."""
    stated = named_scale(scale) if scale else None
    with store.database.write() as db:
        if db.scalar(sa.select(cases.c.id).limit(1)) or db.scalar(
            sa.select(reports.c.uid).limit(1)
        ):
            raise ConflictError("This library has cases or reports, so its scale is settled.")
        set_setting(db, "scale", None)
        settle_scale(db, stated, grades=(), new_grades=False)
        set_setting(db, "paired", stated.paired if stated and stated.organ else paired)
        # A grade chosen on the old scale means nothing on the new one.
        db.execute(sa.update(visit_images).values(chosen=False, chosen_grade=None))
        log(db, by, "chose the library's scale")


def count_cases(store: Store) -> list[Count]:
    groups = (cases.c.grade, cases.c.retired)
    with store.database.read() as db:
        return [
            Count(*row) for row in db.execute(sa.select(*groups, sa.func.count()).group_by(*groups))
        ]


def agreement(store: Store) -> list[Agreement]:
    image, count = visit_images.c, sa.func.count
    query = sa.select(
        image.model,
        count(image.grade_changed),
        count().filter(image.grade_changed),
        count(image.text_changed),
        count().filter(image.text_changed),
    )
    with store.database.read() as db:
        rows = db.execute(query.where(image.model.is_not(None)).group_by(image.model))
        return [Agreement(*row) for row in rows]


def grades_in_use(store: Store) -> dict[int, str | None]:
    # As one row: the driver gives up the GIL at each, and in a busy server waits to get it back.
    pairs = sa.func.json_group_array(sa.func.json_array(cases.c.id, cases.c.grade), type_=sa.JSON)
    with store.database.read() as db:
        return dict(db.execute(sa.select(pairs).where(cases.c.retired.is_(None))).scalar_one())
