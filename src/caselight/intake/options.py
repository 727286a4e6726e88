"""How to understand a source."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from caselight.domain.errors import InvalidValueError
from caselight.domain.parsing import DATE_ORDERS
from caselight.domain.record import Record

if TYPE_CHECKING:
    from PIL.Image import Image

    from caselight.domain.protocol import Protocol


@dataclass(frozen=True)
class SourceOptions:
    split: tuple[str, ...] = ()
    """Only rows of these splits. Empty for all."""
    grade_from: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's heading for a known column, such as {"patient": "MRN no"}."""
    date_order: str | None = None
    answers: bool = True
    """Whether to take grades, reports and details. `read` must not see them."""
    folder_grades: bool = True
    """Whether the name of a subfolder is a grade."""
    record: Record = field(default_factory=Record)
    """What the user says of every image. A table or header that disagrees is refused."""
    inside: Path | None = None
    """For uploads: the folder outside which a table can name nothing."""
    in_scope: "Callable[[Image], bool] | None" = None
    """Whether a video's frame is the library's kind of picture."""
    severity: "Callable[[Image], float] | None" = None
    """How bad the model finds a video's frame, from 0 for healthy to about 1."""
    scratch: Callable[[], AbstractContextManager[Path | str]] = TemporaryDirectory
    """Gives a folder for the frames that are taken from a video."""
    protocol: "Protocol | None" = None
    """The library's, after whose scales and organs columns and folders may be named."""

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InvalidValueError(f"The date order is dmy or mdy, not '{self.date_order}'.")

    def under(self, protocol: "Protocol") -> Self:
        """Returns them for a library that follows this protocol."""
        return replace(self, protocol=protocol)

    def find_organ(self, text: str) -> str | None:
        plain = " ".join(unicodedata.normalize("NFKC", text).split()).rstrip(".")
        return self.protocol.find_organ(plain) if self.protocol else None


def table_options(
    split: str | Sequence[str] | None = None,
    grade_from: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> SourceOptions:
    """Returns the options for a table as a user gives them, such as split="train,valid"."""
    names = split.split(",") if isinstance(split, str) else split or ()
    splits = tuple(name.strip() for name in names if name.strip())
    order = date_order and date_order.casefold()
    return SourceOptions(splits, grade_from, encoding, columns or {}, order)


_SPLITS = {"val": "valid", "validation": "valid", "training": "train", "testing": "test"}


def split_name(text: str) -> str:
    plain = text.strip().casefold()
    return _SPLITS.get(plain, plain)
