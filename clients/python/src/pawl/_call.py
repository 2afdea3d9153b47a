"""One call: propose, wait, perform, report. Every decision is the server's."""

import asyncio
import logging
import math
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Literal

import httpx

from ._errors import CallFailed, NestedCall, OutcomeUnknown, PawlError, Pending, Refused, RequestError
from ._types import JSONObject
from ._values import encodable, plain
from ._wire import LONG_POLL, Wire
from ._worker import Watch

Performer = Callable[[], Awaitable[Any]]
Exceptions = type[BaseException] | tuple[type[BaseException], ...]
# What an exception means for a call: `error` is the tool's own, and `unknown` is for one that was cut off.
Outcome = Literal["succeeded", "failed", "error", "unknown"]

_MAX_ERROR_CHARS = 2000
_NESTED_SECONDS = 1  # how long a call within another waits, in case something else is in its way
_WATCH_SECONDS = 1  # how soon a thread sees that the task which awaits it was cancelled
_log = logging.getLogger("pawl")
# The calls within whose functions this code runs.
_enclosing: ContextVar[tuple["Call", ...]] = ContextVar("pawl_enclosing", default=())


class NotPerformed(TypeError):
    """A performer was misused, in a way that leaves its work undone."""


def outcome_of(error: BaseException, did_nothing: Exceptions = ()) -> Outcome:
    if isinstance(error, (NotPerformed, did_nothing)):
        return "failed"
    return "error" if isinstance(error, Exception) else "unknown"


def within_a_call() -> bool:
    return any(call._performing for call in _enclosing.get())


class Call:
    """`answer` is the server's latest word on it.

    With `pause`, it waits for its turn, and not for an approver or an operator. It does not start once `watch`
    says that its caller has given up.
    """

    def __init__(
        self,
        wire: Wire,
        path: str,
        tool: str,
        args: JSONObject,
        wait: float | None = None,
        *,
        pause: bool = False,
        watch: Watch | None = None,
    ) -> None:
        self._wire, self._path, self._tool, self._args = wire, path, tool, args
        self._pause, self._watch = pause, watch
        self._key = uuid.uuid4().hex
        self._deadline = math.inf if wait is None else time.monotonic() + wait
        self._performing = False
        self.answer: JSONObject = {"stage": "queued"}

    async def ask(self) -> bool:
        """Ask people if the call needs them, and say whether it does. This starts nothing."""
        fields = {"tool": self._tool, "args": self._args, "ask_only": True, "wait": LONG_POLL}
        await self._post("propose", fields, patient=False)
        return bool(self.answer["stage"] == "approval")

    async def make(
        self, prepare: Callable[[JSONObject], Performer], judge: Callable[[BaseException], Outcome] = outcome_of
    ) -> Any:
        """Give the call's result. If it is external, `prepare` gets the arguments that the machine bound."""
        try:
            await self._await_turn()
            if self.answer["stage"] != "perform":
                return self._verdict()
            perform = prepare(self.answer.get("bound", {}))
            hold = await self._hold()
        except BaseException as error:
            if self.answer["stage"] == "perform":
                await self._report_error("failed", error, "it was never started: ", patient=False)
            elif self.answer["stage"] in ("queued", "approval") and not isinstance(error, Pending | NestedCall):
                # This also covers a call that the server let go ahead, in an answer that never came.
                await self._post_last("withdraw", {}, patient=False)
            raise
        try:
            return await self._perform(perform, judge)
        finally:
            await self._wire.release(hold)

    async def _post(self, route: str, fields: JSONObject, patient: bool = True) -> None:
        body = {"key": self._key, **fields}
        self.answer = await self._wire.json(f"{self._path}/{route}", body, patient=patient)

    async def _post_last(self, route: str, fields: JSONObject, patient: bool) -> None:
        # The caller needs its own error more. Without this word, the server assumes the worst.
        with suppress(PawlError), self._wire.shielded():
            await self._post(route, fields, patient)

    async def _propose(self, seconds: float) -> None:
        longest = LONG_POLL if self._watch is None else _WATCH_SECONDS
        patience = {"seen": self.answer["stage"], "wait": math.ceil(max(0, min(seconds, longest)))}
        await self._post("propose", {"tool": self._tool, "args": self._args, **patience})

    def _stop_if_abandoned(self) -> None:
        if self._watch and self._watch():
            raise asyncio.CancelledError

    async def _await_turn(self) -> None:
        logged = None
        await self._propose(0)
        while (stage := self.answer["stage"]) in ("queued", "approval", "running"):
            self._stop_if_abandoned()
            request, held = self.answer.get("request"), self.answer.get("held")
            if request and request != logged:
                _log.warning("%s waits for a person: request %s of %s", self._tool, request, self._path)
            elif held and held != logged:
                _log.warning("%s waits in %s: %s", self._tool, self._path, held)
            logged = request or held
            if self._awaits_calls() and (outer := self._outer_call()):
                await self._refuse_nesting(outer)
                continue
            left = math.inf if stage == "running" else self._deadline - time.monotonic()
            if left <= 0 or ((request or held) and self._pause):
                why = "it waits for a person's approval" if request else held or "it waits for its turn"
                raise Pending(f"the call has not run, as {why}; make it again later", request)
            await self._propose(left)

    def _awaits_calls(self) -> bool:
        """Say whether the call waits for other calls, and not for an operator."""
        return self.answer["stage"] == "queued" and not self.answer.get("held")

    def _outer_call(self) -> "Call | None":
        """Give the call of the same run within whose function this one is made."""
        run = self._wire.server.url, self._path
        return next((c for c in _enclosing.get() if c._performing and (c._wire.server.url, c._path) == run), None)

    async def _refuse_nesting(self, outer: "Call") -> None:
        await self._propose(_NESTED_SECONDS)
        if self._awaits_calls():
            raise NestedCall(
                f"{self._tool} was called within {outer._tool}, and can't start until that has returned: "
                "guard only one of them, or raise the state's concurrency"
            )

    async def _hold(self) -> httpx.Response:
        """Open the request whose loss tells the server that this process has died."""
        try:
            return await self._wire.open(f"{self._path}/hold", {"key": self._key}, stream=True)
        except RequestError as error:
            if error.status == 409:
                raise CallFailed("the call was given up before it could start", "timeout") from error
            raise

    async def _perform(self, perform: Performer, judge: Callable[[BaseException], Outcome]) -> Any:
        outside = _enclosing.set((*_enclosing.get(), self))
        self._performing = True
        started = False
        try:
            self._stop_if_abandoned()
            started = True
            result = await perform()
        except BaseException as error:
            outcome = judge(error) if started else "failed"
            await self._report_error(outcome, error, patient=isinstance(error, Exception))
            raise
        finally:
            self._performing = False
            _enclosing.reset(outside)
        try:
            await self._report_result(result)
            while self.answer["stage"] == "running":  # reconcile is being asked
                await self._propose(LONG_POLL)
        except PawlError as error:
            told = "the call was made, but its result could not be recorded; do not make it again"
            raise OutcomeUnknown(told, self.answer["call"]) from error
        self._verdict()
        return result

    async def _report_result(self, result: Any) -> None:
        try:
            recorded = plain(result, lenient=True)
        except Exception as error:  # such as a list that holds itself
            unfit = _describe(error)
        else:
            try:
                return await self._post("report", {"outcome": "succeeded", "result": recorded})
            except ValueError as error:  # an integer too long to print
                unfit = _describe(error)
            except RequestError as error:
                if error.status not in (400, 413):
                    raise
                unfit = str(error)
        problem = f"the call was made, but its result can't be recorded: {unfit}"
        await self._post("report", {"outcome": "succeeded", "error": problem[:_MAX_ERROR_CHARS]})

    async def _report_error(self, outcome: Outcome, error: BaseException, lead: str = "", *, patient: bool) -> None:
        problem = (lead + _describe(error))[:_MAX_ERROR_CHARS]
        await self._post_last("report", {"outcome": outcome, "error": problem}, patient)

    def _verdict(self) -> Any:
        answer = self.answer
        outcome, status, told = answer.get("outcome", ""), answer.get("status"), answer.get("told", "")
        if outcome == "succeeded":
            return answer.get("result")
        if status == "unknown":
            raise OutcomeUnknown(told, answer["call"])
        if status:
            raise CallFailed(told, outcome, took_effect=status == "succeeded")
        objections = answer.get("objections", ())
        rules = tuple(each["rule"] for each in objections if "rule" in each)
        raise Refused(told, outcome, rules, tuple(each["reason"] for each in objections))


def _describe(error: BaseException) -> str:
    return encodable(f"{type(error).__name__}: {error}".removesuffix(": "))
