"""A tool's parameters, which the model, the gate and the tool each see in their own way.

All three frameworks validate with Pydantic. Its core schema has the aliases and defaults.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from ._types import JSONObject
from ._values import argument

_HAS_FIELDS = ("typed-dict", "model-fields", "dataclass-args")
_UNSET = core_schema.with_default_schema(core_schema.no_info_plain_validator_function(lambda _: None), default=None)


class Parameters:
    """`declared` is the JSON Schema that the framework would show a model, and `core` is what it validates by."""

    def __init__(self, declared: JSONObject, bound: Collection[str], core: Any = None, config: Any = None) -> None:
        self._declared, self._bound, self._core, self._config = declared, bound, core or {}, config
        self._definitions = self._core.get("definitions", [])
        # The schemas from the outermost to the one that has the fields.
        self._path = list(self._descend(self._core))
        fields = self._path[-1].get("fields", {}) if self._path[-1].get("type") in _HAS_FIELDS else {}
        self._fields: JSONObject = fields if isinstance(fields, dict) else {each["name"]: each for each in fields}
        # The name by which the model knows each field. It knows nothing of those that the framework injects.
        properties = declared.get("properties", {})
        self.names = {
            name: shown
            for name, field in self._fields.items()
            if (shown := next((each for each in (*_aliases(field), name) if each in properties), None))
        }

    def _descend(self, schema: JSONObject) -> Iterator[JSONObject]:
        if schema.get("type") == "definition-ref":
            schema = next(each for each in self._definitions if each["ref"] == schema["schema_ref"])
        yield schema
        if "schema" in schema:
            yield from self._descend(schema["schema"])

    @property
    def are_one_object(self) -> bool:
        """Whether they are the fields of a class, and not a function's own."""
        return bool(self._fields) and self._path[bool(self._definitions)]["type"] != "typed-dict"

    @property
    def bound_fields(self) -> list[str]:
        return [name for name, shown in self.names.items() if shown in self._bound]

    @property
    def schema(self) -> JSONObject:
        """The JSON Schema for the model, which has no bound argument."""
        schema = dict(self._declared)
        if "properties" in schema:
            schema["properties"] = {
                name: each for name, each in schema["properties"].items() if name not in self._bound
            }
        if "required" in schema:
            schema["required"] = [name for name in schema["required"] if name not in self._bound]
        return schema

    @cached_property
    def validator(self) -> SchemaValidator:
        """Validates what the model gave. Bound fields are None, as the machine sets them only once it has passed."""
        bound = self.bound_fields
        fields = {
            name: {**_without(field, "required"), "schema": _UNSET} if name in bound else field
            for name, field in self._fields.items()
        }
        *outer, inner = self._path
        schema: Any = {
            **_without(inner, "ref"),
            "fields": fields if isinstance(inner["fields"], dict) else [*fields.values()],
        }
        for each in reversed(outer):
            schema = {**_without(each, "ref"), "schema": schema}
        return SchemaValidator(schema, self._config, _use_prebuilt=False)

    def for_gate(self, values: Mapping[str, Any], written: Mapping[str, Any]) -> JSONObject:
        """Give the values that the tool is to get, under the names that the model knows."""
        args: JSONObject = {}
        for name, value in values.items():
            field = self._fields.get(name)
            if field and (name not in self.names or (value is None and field["schema"].get("default", ...) is None)):
                continue  # It is injected, or is a None that only stands for absence.
            if (shown := self.names.get(name, name)) not in self._bound:
                # A model may also use an alias that it was not shown.
                used = [alias for alias in _aliases(field or {}) if alias in written]
                args |= dict.fromkeys([shown, *used], argument(value))
        known = set(_property_names(self._declared))
        for name, value in args.items():
            _add_renamed(value, written.get(name), known)
        return args

    def for_tool(self, bound: JSONObject) -> JSONObject:
        """Give the arguments that the machine set, as the tool's own names and types."""
        names = {shown: name for name, shown in self.names.items()}
        values = {}
        for shown, value in bound.items():
            if shown in names:
                schema = core_schema.definitions_schema(self._fields[names[shown]]["schema"], self._definitions)
                values[names[shown]] = SchemaValidator(schema).validate_python(value, strict=False)
            elif self._fields and not self._declared.get("additionalProperties"):
                raise TypeError(f"the machine binds {shown}, and the tool has no such parameter")
            else:
                values[shown] = value
        return values


def _without(schema: JSONObject, key: str) -> JSONObject:
    return {name: value for name, value in schema.items() if name != key}


def _aliases(field: JSONObject) -> list[str]:
    match field.get("validation_alias"):
        case str(alias) | [str(alias)]:
            return [alias]
        case [*paths]:
            return [path[0] for path in paths if isinstance(path, list) and len(path) == 1]
    return []


def _property_names(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(schema.get("properties"), dict):
            yield from schema["properties"]
        schema = list(schema.values())
    if isinstance(schema, list):
        for each in schema:
            yield from _property_names(each)


def _add_renamed(value: Any, written: Any, known: set[str]) -> None:
    """Where validation has renamed keys and left no trace, as in a TypedDict, add them as the model wrote them."""
    if isinstance(value, dict) and isinstance(written, dict):
        renamed = not known.issuperset(value)
        for name, each in written.items():
            if name in value:
                _add_renamed(value[name], each, known)
            elif renamed and name in known:
                value[name] = argument(each)
    elif isinstance(value, list) and isinstance(written, list):
        for pair in zip(value, written, strict=False):
            _add_renamed(*pair, known)
