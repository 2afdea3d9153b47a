"""Python's values as JSON's."""

import dataclasses
import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

_MAX_DIGITS = 1000  # the server's limit on a number
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def argument(value: Any) -> Any:
    """Give a tool's argument as `plain` does, with Pydantic's fields under the names that a model writes."""
    return plain(value, aliased=True)


def alias_of(field: Any) -> str | None:
    """Give the alias that a JSON Schema shows for a Pydantic `Field`, if it has one."""
    alias = getattr(field, "validation_alias", None)
    paths = (getattr(choice, "path", [choice]) for choice in getattr(alias, "choices", [alias]))
    return next((path[0] for path in paths if len(path) == 1 and isinstance(path[0], str)), None)


def plain(value: Any, *, lenient: bool = False, aliased: bool = False) -> Any:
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
            fields = dataclasses.fields(value)
            return {shown(value, field.name): convert(getattr(value, field.name)) for field in fields}
        if hasattr(type(value), "model_dump"):  # Pydantic's
            return convert_fields(value) if aliased else convert(value.model_dump())
        return convert(_written(value)) if aliased else inexact(value)

    def shown(owner: Any, name: str) -> str:
        config = getattr(owner, "model_config", None) or getattr(owner, "__pydantic_config__", {})
        if not (aliased and config.get("validate_by_alias", True)):
            return name
        return alias_of(getattr(owner, "__pydantic_fields__", {}).get(name)) or name

    def convert_fields(model: Any) -> Any:
        """Give what the fields hold, which a dump may rename, change or leave out."""
        if getattr(model, "__pydantic_root_model__", False):
            return convert(model.root)
        if not hasattr(model, "__pydantic_fields__"):
            return convert(model.model_dump())
        fields = {}
        declared = {
            name: getattr(model, name) for name in (*type(model).model_computed_fields, *model.__pydantic_fields__)
        }
        for name, value in {**(model.model_extra or {}), **declared}.items():
            try:
                fields[shown(model, name)] = convert(value)
            except TypeError:  # The model may have a serializer for it, or exclude it.
                for dumped in model.model_dump(include={name}).values():
                    fields[shown(model, name)] = convert(dumped)
        return fields

    return convert(value)


def _written(value: Any) -> Any:
    """Give what a model wrote for a value that Pydantic made, such as a URL, a duration or a secret."""
    if hasattr(type(value), "get_secret_value"):
        return value.get_secret_value()
    # An iterator would be used up.
    if (core := sys.modules.get("pydantic_core")) and not isinstance(value, Iterator):
        with suppress(ValueError):
            return core.to_jsonable_python(value)
    raise TypeError(f"this {type(value).__name__} has no exact form in JSON")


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
