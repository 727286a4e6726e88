"""The images that someone has looked at, and has passed for a research copy."""

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.store.schema import metadata
from caselight.store.table import Queries

passed_images = sa.Table(
    "passed_images",
    metadata,
    sa.Column("case_id", sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("pixels", sa.Text, nullable=False),  # the SHA-256 of exactly what was looked at
)


class PassedImages(Queries):
    def all(self) -> set[str]:
        return set(self._db.scalars(sa.select(passed_images.c.pixels)))

    def add(self, case: int, pixels: str) -> None:
        self._db.execute(insert(passed_images).prefix_with("OR REPLACE").values((case, pixels)))
