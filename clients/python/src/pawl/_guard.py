"""A function, made into one that asks first."""

import functools
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from ._call import Call, Exceptions, NotPerformed, Performer, outcome_of
from ._types import JSONObject
from ._values import alias_of, argument
from ._wire import AsyncWire, BlockingWire, Wire, finish
from ._worker import watch_this_thread

_Parameter = inspect.Parameter


def guarded(
    wire: Wire,
    path: str,
    function: Callable[..., Any],
    tool: str | None,
    wait: float | None,
    did_nothing: Exceptions,
    ignore: Collection[str],
) -> Callable[..., Any]:
    name = tool or getattr(function, "__name__", "")
    if not name or not callable(function):
        raise TypeError("guard takes a function; if that has no name, or another than its tool's, pass tool=")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{name} is a generator, which would do its work after the call is reported")
    isinstance(None, did_nothing)  # a mistake here would otherwise show only once a call has failed
    signature = inspect.signature(function)
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    aliases = _aliases(function, signature)
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)

    async def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = signature.bind_partial(*args, **kwargs)  # the machine may bind the rest
        given.apply_defaults()

        def prepare(bound: JSONObject) -> Performer:
            _put(name, given, bound, aliases)
            return perform

        async def perform() -> Any:
            result = function(*given.args, **given.kwargs)
            if is_async:
                return await result
            if inspect.iscoroutine(result):
                result.close()
                raise NotPerformed(f"{name} returned a coroutine; guard the async function itself")
            return result

        proposed = _arguments(name, given, ignored, aliases)
        async with wire.as_a(AsyncWire if is_async else BlockingWire) as line:
            made = Call(line, path, name, proposed, wait, watch=None if is_async else watch_this_thread())
            return await made.make(prepare, lambda error: outcome_of(error, did_nothing))

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await call(args, kwargs)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return finish(call(args, kwargs))

    return functools.wraps(function)(awaited if is_async else blocking)


def _aliases(function: Callable[..., Any], signature: inspect.Signature) -> dict[str, str]:
    """Give the name by which a model knows each parameter that has a Pydantic `Field` with an alias."""
    aliases = {}
    for name, parameter in signature.parameters.items():
        annotation = parameter.annotation
        if isinstance(annotation, str):
            with suppress(Exception):  # it may name what only a type checker imports
                annotation = eval(annotation, inspect.unwrap(function).__globals__)
        for field in (*getattr(annotation, "__metadata__", ()), parameter.default):
            if alias := alias_of(field):
                aliases[name] = alias
    return aliases


def _arguments(tool: str, given: inspect.BoundArguments, ignored: set[str], aliases: dict[str, str]) -> JSONObject:
    """Give all that the function would get, defaults too. A None that only stands for absence is left out."""
    pairs: list[tuple[str, Any]] = []
    for name, value in given.arguments.items():
        parameter = given.signature.parameters[name]
        if parameter.kind is _Parameter.VAR_KEYWORD and name not in ignored:
            pairs += value.items()
        elif value is not None or parameter.default is not None:
            pairs.append((name, value))
    arguments: JSONObject = {}
    for name, value in pairs:
        shown = aliases.get(name, name)
        if shown in arguments:
            raise TypeError(f"{tool} got two arguments called {shown}")
        if name not in ignored:
            try:
                arguments[shown] = argument(value)
            except TypeError as error:
                raise TypeError(f"{tool}({name}=…): {error}; if no rule needs it, list it in ignore=") from None
    return arguments


def _put(tool: str, given: inspect.BoundArguments, bound: JSONObject, aliases: dict[str, str]) -> None:
    """Set the arguments that the machine bound, and check that the function now has all that it needs."""
    parameters = given.signature.parameters
    rest = next((p.name for p in parameters.values() if p.kind is _Parameter.VAR_KEYWORD), None)
    names = {alias: name for name, alias in aliases.items()}
    for shown, value in bound.items():
        name = names.get(shown, shown)
        if name in parameters and name != rest:
            given.arguments[name] = value
        elif rest:
            given.arguments[rest][name] = value
        else:
            raise TypeError(f"the machine binds {name}, and {tool} has no such parameter")
    given.signature.bind(*given.args, **given.kwargs)
