"""What every framework's adapter does: tell the run what the user said, and put each call to the gate."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypedDict

from ._base import BaseRun
from ._call import Call, Exceptions, Outcome, Performer, outcome_of, within_a_call
from ._errors import CallError, NestedCall, PawlError, Pending, RequestError, Unreachable
from ._parameters import Parameters
from ._types import JSONObject
from ._values import encodable
from ._wire import AsyncWire, BlockingWire, Wire
from ._worker import Watch

Kind = type[AsyncWire | BlockingWire]

_log = logging.getLogger("pawl")


class Options(TypedDict, total=False):
    """What every adapter takes."""

    pause: bool
    """Whether a call that needs a person pauses the agent, which is the default. Otherwise it waits where it is."""
    user: bool
    """Whether the user's messages become `signals.user`, which is the default."""
    did_nothing: Exceptions
    """The exception classes that mean a tool had no effect."""
    unguarded: Collection[str]
    """The tools that go round the gate."""


class Told(Exception):
    """A call has no result, and the model is to read this instead. If it waits for a person, `pause` describes it."""

    def __init__(self, text: str, pause: JSONObject | None = None) -> None:
        super().__init__(text)
        self.pause = pause


class ErrorResult(Exception):
    """A tool returned an error, where another would have raised it."""


@dataclass(frozen=True)
class ToolCall:
    """`written` is what the model gave, and `values` is what the framework made of that."""

    tool: str
    parameters: Parameters
    written: JSONObject
    values: JSONObject


class Gate:
    """One run, as an agent's tools meet it. Whatever goes wrong here, no tool runs that the run has not let through."""

    def __init__(
        self,
        run: BaseRun,
        *,
        pause: bool = True,
        user: bool = True,
        did_nothing: Exceptions = (),
        unguarded: Collection[str] = (),
    ) -> None:
        if not isinstance(run, BaseRun):
            raise TypeError(f"an adapter takes a run, as `client.start` gives, and not a {type(run).__name__}")
        isinstance(None, did_nothing)  # a mistake here would otherwise show only once a call has failed
        self._run, self._sends_user, self._did_nothing = run, user, did_nothing
        self.pause = pause
        self.unguarded = {unguarded} if isinstance(unguarded, str) else set(unguarded)
        self._said: list[str] = []
        self._sent: list[str] = []

    def bound(self, tool: str) -> list[str]:
        """Name the arguments that the machine sets, once `refresh` has reached the server."""
        return list(self._run._offer.get("bound", {}).get(tool, ()))

    def check_unguarded(self, tool: str) -> None:
        """Refuse a tool that can't be guarded, unless the program has said that it knows."""
        if tool not in self.unguarded:
            raise TypeError(f"pawl can't guard the tool {tool}; to let it go round the gate, pass unguarded=[{tool!r}]")

    def hear(self, messages: Iterable[Any]) -> None:
        """Note the content of the user's messages. What prompts an agent within a tool is a model's writing."""
        if not within_a_call() and (said := [text for text in map(_text, messages) if text]):
            self._said = said

    async def refresh(self, kind: Kind = AsyncWire) -> None:
        """Bring the run and the gate up to date if the server answers at once. If not, the next call does."""
        if not self._run._offer or self._has_unsent():
            with suppress(PawlError):
                async with self._run._wire.as_a(kind) as wire:
                    await self._catch_up(wire, patient=False)

    def _has_unsent(self) -> bool:
        return self._sends_user and self._said != self._sent and "user" in self._run._offer.get("signals", ())

    async def _catch_up(self, wire: Wire, patient: bool) -> None:
        self._run._offer = self._run._offer or await wire.json(f"{self._run._path}/tools", patient=patient)
        if not self._has_unsent():
            return
        said = self._said
        try:
            await wire.json(f"{self._run._path}/conversation", {"user": said}, patient=patient)
        except RequestError as error:
            if error.status != 403:
                raise
            _log.warning("signals.user stays empty in the run %s: %s. Pass user=False to say so", self._run.id, error)
            self._sends_user = False
        self._sent = said

    async def asks(self, call: ToolCall) -> bool:
        """Ask people if a call needs them, for a framework that can pause only before it starts a tool."""
        with suppress(PawlError, TypeError):  # `make` meets the same fault, and tells the model
            async with self._run._wire.as_a(AsyncWire) as wire:
                await self._catch_up(wire, patient=False)
                return await Call(wire, self._run._path, call.tool, _arguments(call)).ask()
        return False

    async def make(
        self,
        call: ToolCall,
        perform: Callable[[JSONObject], Awaitable[Any]],
        *,
        recorded: Callable[[Any], Any] = lambda result: result,
        control_flow: Callable[[BaseException], Outcome | None] = lambda _: None,
        kind: Kind = AsyncWire,
        watch: Watch | None = None,
    ) -> Any:
        """Give a call's result, or raise the tool's own exception, or `Told`.

        `perform` gets the values that the machine bound. `recorded` gives what rules are to read of a result, or
        raises `ErrorResult`. `control_flow` gives the outcome of an exception that is the framework's own.
        """
        started, results = False, []

        def prepare(bound: JSONObject) -> Performer:
            values = call.parameters.for_tool(bound)

            async def run() -> Any:
                nonlocal started
                started = True
                results.append(await perform(values))
                return recorded(results[0])

            return run

        def judge(error: BaseException) -> Outcome:
            return control_flow(error) or outcome_of(error, self._did_nothing)

        args: JSONObject = {}
        made = None
        try:
            args = _arguments(call)
            async with self._run._wire.as_a(kind) as wire:
                await self._catch_up(wire, patient=True)
                made = Call(wire, self._run._path, call.tool, args, pause=self.pause, watch=watch)
                answer = await made.make(prepare, judge)
        except ErrorResult:
            return results[0]
        except Exception as error:
            if started and not results:
                raise
            if isinstance(error, Pending) and error.request:
                about = {"run": self._run.id, "request": error.request, "tool": call.tool, "args": args}
                raise Told(str(error), about) from None
            if isinstance(error, CallError):
                raise Told(str(error)) from None
            _log.error("the call of %s in the run %s could not be put to the gate: %s", call.tool, self._run.id, error)
            raise Told(self._explain(error, call.tool, made)) from error
        return results[0] if started else answer

    def _explain(self, error: Exception, tool: str, made: Call | None) -> str:
        """Tell the model of a fault, without the error's own words, which may hold an address or a bound value."""
        pawls_own = any(each["name"] == tool and not each["external"] for each in self._run._offer.get("tools", ()))
        if made and (pawls_own or made.answer["stage"] == "running"):
            return "the call may have taken effect: pawl, which performs it, did not answer"
        if isinstance(error, Unreachable):
            return "the call has not run, as pawl, which must allow it, can't be reached"
        if isinstance(error, NestedCall):
            return "the call has not run, as it would have to wait for the call that it is part of"
        return "the call has not run, as pawl, which must allow it, could not check it"


def _arguments(call: ToolCall) -> JSONObject:
    return call.parameters.for_gate(call.values, call.written)


def _text(content: Any) -> str:
    """Give the text of a message, without its images and files."""
    match content:
        case str():
            return encodable(content)
        case {"type": "text" | "input_text", "text": str(text)}:
            return encodable(text)
        case list() | tuple():
            return "\n".join(filter(None, map(_text, content)))
    return ""
