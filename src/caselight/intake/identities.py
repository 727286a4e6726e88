"""Whom a row that could not be taken in is about."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from caselight.domain import parsing
from caselight.domain.errors import InvalidValueError
from caselight.domain.identity import Identity

_PARSERS: dict[str, Callable[[str], Any]] = {
    "patient": parsing.parse_patient,
    "issuer": str.strip,
    "name": str.strip,
    "birth_date": parsing.parse_birth_date,
    "sex": parsing.parse_sex,
}


def identity_in(cells: Mapping[str, str]) -> Identity:
    """Returns the patient of a row's cells, by column, as far as they can be understood."""
    known = {}
    for name, parse in _PARSERS.items():
        with suppress(InvalidValueError):
            known[name] = None if parsing.is_blank(cells.get(name)) else parse(cells[name])
    return Identity(**known)
