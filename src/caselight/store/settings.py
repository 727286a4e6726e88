"""A library's named values: its protocol and scales, and its current model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from caselight.domain.protocol import Protocol
from caselight.domain.protocol_file import ProtocolSource, protocol_of_standard
from caselight.domain.scale import Scale
from caselight.store.schema import settings
from caselight.store.table import Queries

Name = Literal[
    "protocol",
    "scale",
    "other_scales",
    "paired",
    "model",
    "research_key",
    "browser_secret",
    "erasing",
    "erasures",
    "unfinished_erasure",
    "starter",
    "exported_starters",
]
_VALUE = sa.select(settings.c.value).where(settings.c.name == sa.bindparam("name"))
_ALL = sa.select(settings.c.name, settings.c.value)


def protocol_of(setting: Callable[[Name], Any]) -> Protocol:
    """Returns the protocol, with the library's own scales and what was said of its eyes."""
    main, others = setting("scale"), setting("other_scales") or []
    protocol = _source_of(setting).protocol(main and main["name"], setting("paired"))
    scales = protocol.scales or ((Scale.from_json(main),) if main else ())
    own = [Scale.from_json(s) for s in others if all(s["key"] != x.key for x in scales)]
    return replace(protocol, scales=(*scales, *own))


def _source_of(setting: Callable[[Name], Any]) -> ProtocolSource:
    if own := setting("protocol"):
        return ProtocolSource(own_text=own)
    standard = (setting("scale") or {}).get("name")
    return (protocol_of_standard(standard) if standard else None) or ProtocolSource()


class Settings(Queries):
    @property
    def protocol_source(self) -> ProtocolSource:
        """Returns the clinic's own protocol, or else the one that its main scale belongs to."""
        return _source_of(self.get)

    @property
    def protocol(self) -> Protocol:
        return protocol_of(dict(self._db.execute(_ALL).all()).get)

    @property
    def scale(self) -> Scale | None:
        return self.protocol.scale

    @property
    def paired(self) -> bool | None:
        return self.protocol.paired

    @property
    def model(self) -> int | None:
        number: int | None = self.get("model")
        return number

    @property
    def erasures(self) -> int:
        """Counts them, so that whatever shows patients can tell that it is out of date."""
        return int(self.get("erasures") or 0)

    def get(self, name: Name) -> Any:
        return self._db.scalar(_VALUE, {"name": name})

    def set(self, name: Name, value: Any) -> None:
        """None removes the setting."""
        self._db.execute(sa.delete(settings).where(settings.c.name == name))
        if value is not None:
            self._db.execute(insert(settings).values(name=name, value=value))
