"""Typed values to JSON and back."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

_Value = TypeVar("_Value")


def as_json(kind: type[_Value], value: _Value) -> Any:
    return _adapter(cast(Any, kind)).dump_python(value, mode="json")


def from_json(kind: type[_Value], stored: object) -> _Value:
    return cast(_Value, _adapter(cast(Any, kind)).validate_python(stored))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """Building one takes milliseconds, which neither each import nor each use should pay."""
    return TypeAdapter(kind)
