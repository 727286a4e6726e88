"""A library's named values: its scale, whether its organ is paired, its current model."""

from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.domain.scale import Scale, is_paired
from caselight.store.schema import settings
from caselight.store.table import Queries

Name = Literal[
    "scale",
    "paired",
    "model",
    "accepted_findings",
    "research_key",
    "erasing",
    "erasures",
    "unfinished_erasure",
]


class Settings(Queries):
    @property
    def scale(self) -> Scale | None:
        stored = self.get("scale")
        return Scale.from_json(stored) if stored else None

    @property
    def paired(self) -> bool | None:
        """Whether every image is of a left or a right eye. None until anything has said."""
        return is_paired(self.scale, self.get("paired"))

    @property
    def model(self) -> int | None:
        number: int | None = self.get("model")
        return number

    @property
    def erasures(self) -> int:
        """Counts them, so that whatever shows patients can tell that it is out of date."""
        return int(self.get("erasures") or 0)

    def get(self, name: Name) -> Any:
        return self._db.scalar(sa.select(settings.c.value).where(settings.c.name == name))

    def set(self, name: Name, value: Any) -> None:
        """None removes the setting."""
        self._db.execute(sa.delete(settings).where(settings.c.name == name))
        if value is not None:
            self._db.execute(insert(settings).values(name=name, value=value))
