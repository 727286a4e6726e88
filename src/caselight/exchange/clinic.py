"""A library's `clinic.toml`: its letterhead, its PACS and its receiver."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, IPvAnyAddress, ValidationError

from caselight.domain.errors import CaselightError

CLINIC_FILE = "clinic.toml"

_Title = Annotated[str, Field(pattern=r"^[ -\[\]-~]{1,16}$")]  # DICOM's rule for a station's name
_Port = Annotated[int, Field(ge=1, le=65535)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Letterhead(_Section):
    name: str = ""
    address: str = ""
    logo: str | None = None
    """An image file in the library's folder."""
    paper: Literal["a4", "us-letter"] = "a4"


class Pacs(_Section):
    host: str
    port: _Port = 104
    title: _Title
    our_title: _Title = "CASELIGHT"
    send: Annotated[tuple[Literal["sr", "dicom-pdf"], ...], Field(min_length=1)] = (
        "sr",
        "dicom-pdf",
    )


class Sender(_Section):
    title: _Title
    address: IPvAnyAddress | None = None


class Listening(_Section):
    title: _Title
    host: str = "127.0.0.1"
    port: _Port = 11112
    senders: Annotated[tuple[Sender, ...], Field(min_length=1)]


class Clinic(_Section):
    letterhead: Letterhead = Letterhead()
    pacs: Pacs | None = None
    receiver: Listening | None = None


def read_clinic(folder: Path) -> Clinic:
    path = folder / CLINIC_FILE
    if not path.is_file():
        return Clinic()
    try:
        return Clinic.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CaselightError(f"{path} is not TOML in UTF-8: {error}.") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise CaselightError(f"Correct {path}. {'; '.join(faults)}.") from error
