"""What must be remembered of a DICOM object, whichever of its files the library keeps."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.domain.instance import Instance
from caselight.store.room_schema import visit_images
from caselight.store.schema import cases, metadata
from caselight.store.table import Queries

_BURNED_IN = "burned in"

instance_marks = sa.Table(
    "instance_marks",
    metadata,
    sa.Column("instance", sa.Text, primary_key=True),
    sa.Column("frame", sa.Integer, primary_key=True),  # 0 for the whole object
    sa.Column("mark", sa.Text, primary_key=True),  # _BURNED_IN, or what its sender has corrected
)


class InstanceMarks(Queries):
    def add_burned_in(self, instance: Instance) -> None:
        self._add(Instance(instance.uid), _BURNED_IN)

    def burned_in(self) -> set[str]:
        """Returns the UIDs of the objects whose header has ever said Burned In Annotation."""
        query = sa.select(instance_marks.c.instance).filter_by(mark=_BURNED_IN)
        return set(self._db.scalars(query))

    def add_corrected(self, instance: Instance, facts: Iterable[str]) -> None:
        for fact in facts:
            self._add(instance, fact)

    def corrected(self, instance: Instance) -> set[str]:
        """Returns which of patient, date and eye a later file of the object has corrected."""
        own = {"instance": instance.uid, "frame": instance.frame or 0}
        marks = self._db.scalars(sa.select(instance_marks.c.mark).filter_by(**own))
        return set(marks) - {_BURNED_IN}

    def forget_unheld(self) -> None:
        """Removes the marks of the objects that no case or visit has any more."""
        columns = cases.c.instance, visit_images.c.instance
        unheld = (instance_marks.c.instance.not_in(sa.select(c).where(c != "")) for c in columns)
        self._db.execute(sa.delete(instance_marks).where(*unheld))

    def _add(self, instance: Instance, mark: str) -> None:
        row = instance.uid, instance.frame or 0, mark
        self._db.execute(insert(instance_marks).values(row).on_conflict_do_nothing())
