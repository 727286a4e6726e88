"""A library at a glance."""

from dataclasses import dataclass

import sqlalchemy as sa

from caselight.store.room_schema import visit_images
from caselight.store.schema import cases
from caselight.store.store import Store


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
