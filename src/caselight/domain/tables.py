"""What all tables of a protocol's file share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(min_length=1, max_length=200)]


class Table(BaseModel):
    """A table of a protocol's file. A misspelt key is a mistake, and is never passed over."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True
    )
