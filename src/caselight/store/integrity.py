"""Checks of the database as a whole."""

import sqlalchemy as sa

from caselight.store.room_schema import visit_images
from caselight.store.schema import cases
from caselight.store.table import Queries


class Integrity(Queries):
    def faults(self) -> list[str]:
        found = [row for row in self._db.scalars(sa.text("PRAGMA integrity_check")) if row != "ok"]
        orphans = self._db.scalars(sa.text("PRAGMA foreign_key_check"))
        return found + [f"a row of {table} refers to one that is gone" for table in orphans]

    def images(self) -> set[str]:
        """Returns the images of all cases and visits, and so of all reports."""
        both = sa.union(sa.select(cases.c.image), sa.select(visit_images.c.image))
        return set(self._db.scalars(both))

    def holder_of(self, image: str) -> str | None:
        """Returns a case or visit that has the image, such as "case 3, left.jpg"."""
        for noun, key in (("case", cases.c.id), ("visit", visit_images.c.visit_id)):
            query = sa.select(key, key.table.c.source).where(key.table.c.image == image)
            if row := self._db.execute(query).first():
                return f"{noun} {row[0]}, {row[1]}"
        return None
