"""Python's values as JSON's."""

import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

_MAX_DIGITS = 1000  # the server's limit on a number
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def plain(value: Any, *, lenient: bool = False) -> Any:
    """Give a value in JSON's types. What has no exact form is a TypeError, or if lenient, its `str()`."""

    def inexact(value: object) -> str:
        if lenient:
            return encodable(str(value))
        raise TypeError(f"this {type(value).__name__} has no exact form in JSON")

    def convert(value: Any) -> Any:
        match value:
            case Enum():
                return convert(value.value)
            case None | bool() | int():
                return value
            case str():
                return value if encodable(value) == value else inexact(value)
            case float():
                return value if math.isfinite(value) else inexact(value)
            case Decimal():
                number = _number(value)
                return inexact(value) if number is None else number
            case date() | time():
                return value.isoformat()
            case UUID() | PurePath():
                return convert(str(value))
            case Mapping():
                keys = [convert(key) for key in value]
                items = {str(key): convert(item) for key, item in zip(keys, value.values(), strict=True)}
                return items if len(items) == len(value) else inexact(value)
            case list() | tuple():
                return [convert(item) for item in value]
            case set() | frozenset():  # in order, so that an approval fits the same call again
                return sorted((convert(item) for item in value), key=repr)
            case type():
                return inexact(value)
        if dataclasses.is_dataclass(value):
            return {field.name: convert(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if hasattr(type(value), "model_dump"):  # Pydantic's
            return convert(value.model_dump())
        return inexact(value)

    return convert(value)


def _number(value: Decimal) -> int | float | Decimal | None:
    exponent = value.as_tuple().exponent  # a letter, if the value is not finite
    if isinstance(exponent, str) or max(value.adjusted() + 1, 1) + max(-exponent, 0) > _MAX_DIGITS:
        return None
    return int(value) if value == value.to_integral_value() else _fraction(str(value))


def _fraction(literal: str) -> float | Decimal:
    """Give a float if it prints as the same number, and otherwise a Decimal."""
    near, exact = float(literal), Decimal(literal)
    return near if Decimal(repr(near)) == exact else exact


def loads(text: bytes) -> Any:
    """Read JSON, with every digit of its numbers."""
    return json.loads(text, parse_float=_fraction)


def dumps(value: Any) -> str:
    """Write what `plain` gives as JSON. The standard encoder can't write a Decimal as a number."""
    match value:
        case Decimal():
            return str(value)
        case dict():
            return "{" + ",".join([f"{dumps(key)}:{dumps(item)}" for key, item in value.items()]) + "}"
        case list():
            return "[" + ",".join([dumps(item) for item in value]) + "]"
    return _encode(value)


def encodable(text: str) -> str:
    """Spell out lone surrogates, which UTF-8 can't hold."""
    return text.encode(errors="backslashreplace").decode()
