"""A library's named values: its scale, whether its organ is paired, its current model."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.store.schema import settings


def get_setting(db: sa.Connection, name: str) -> Any:
    return db.scalar(sa.select(settings.c.value).where(settings.c.name == name))


def set_setting(db: sa.Connection, name: str, value: Any) -> None:
    db.execute(
        insert(settings)
        .values(name=name, value=value)
        .on_conflict_do_update(index_elements=["name"], set_={"value": value})
    )
