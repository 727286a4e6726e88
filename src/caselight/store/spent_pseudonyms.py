"""The research pseudonyms of erased patients, which nobody else may be given."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.store.schema import metadata
from caselight.store.table import Queries

spent_pseudonyms = sa.Table(
    "spent_pseudonyms", metadata, sa.Column("pseudonym", sa.Text, primary_key=True)
)


class SpentPseudonyms(Queries):
    def all(self) -> set[str]:
        return set(self._db.scalars(sa.select(spent_pseudonyms.c.pseudonym)))

    def add(self, pseudonyms: Iterable[str]) -> None:
        for each in pseudonyms:
            self._db.execute(insert(spent_pseudonyms).values((each,)).on_conflict_do_nothing())
