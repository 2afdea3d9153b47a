"""Put a LangChain or LangGraph agent's tools behind the gate: `create_agent(model, tools, middleware=[Guard(run)])`."""

import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER, CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND, PUSH, RESUME
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.pregel import Pregel
from langgraph.types import Command, interrupt
from pydantic import BaseModel, create_model
from typing_extensions import Unpack

from ._base import BaseRun
from ._call import Outcome
from ._gate import ErrorResult, Gate, Kind, Options, Told, ToolCall
from ._parameters import Parameters
from ._types import JSONObject
from ._wire import AsyncWire, BlockingWire, finish
from ._worker import Watch, has_given_up, stack

__all__ = ["Guard"]

# Among the answers to a task's interrupts, this comes before the answer to a pause of pawl's.
_PAUSED = "pawl paused here"


class Guard(AgentMiddleware[Any, Any]):
    """The middleware that guards every tool. Put it last. To pause, the agent needs a checkpointer."""

    def __init__(self, run: BaseRun, **options: Unpack[Options]) -> None:
        self._gate = Gate(run, **options)
        # Each tool is kept with its schema, so that its id stays its own.
        self._schemas: dict[int, tuple[BaseTool, JSONObject]] = {}

    def tool_node(self, tools: Sequence[Any], **options: Any) -> ToolNode:
        """Make a guarded `ToolNode`, for a graph of your own."""
        return ToolNode(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options)

    def for_model(self, tools: Sequence[Any]) -> list[Any]:
        """Give tools for `bind_tools`, without the arguments that the machine binds. This may make a request."""
        finish(self._gate.refresh(BlockingWire))
        return self._hide([*ToolNode(tools).tools_by_name.values()])

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        self._hear(request.state)
        finish(self._gate.refresh(BlockingWire))
        return handler(request.override(tools=self._hide(request.tools)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        self._hear(request.state)
        await self._gate.refresh()
        return await handler(request.override(tools=self._hide(request.tools)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return finish(self._call(request, _as_coroutine(handler), BlockingWire))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return await self._call(request, handler, AsyncWire)

    def _hear(self, state: Any) -> None:
        # A summary of the conversation is a HumanMessage too, and is marked with its source.
        human = (each for each in _messages(state) if isinstance(each, HumanMessage))
        self._gate.hear(each.content for each in human if "lc_source" not in each.additional_kwargs)

    def _parameters(self, tool: BaseTool) -> Parameters:
        if id(tool) not in self._schemas:
            self._schemas[id(tool)] = tool, convert_to_openai_function(tool)["parameters"]
        core = getattr(tool.args_schema, "__pydantic_core_schema__", None)
        return Parameters(self._schemas[id(tool)][1], self._gate.bound(tool.name), core)

    def _hide(self, tools: Sequence[Any]) -> list[Any]:
        shown = []
        for tool in tools:
            if not isinstance(tool, BaseTool):  # The model's provider runs it.
                self._gate.check_unguarded(tool.get("name") or tool.get("type") or next(iter(tool)))
            elif self._gate.bound(tool.name) and tool.name not in self._gate.unguarded:
                tool = tool.model_copy(update={"args_schema": self._parameters(tool).schema})
            shown.append(tool)
        return shown

    async def _call(self, request: ToolCallRequest, handler: Callable[..., Awaitable[Any]], kind: Kind) -> Any:
        name, written = request.tool_call["name"], request.tool_call["args"]
        if name in self._gate.unguarded:
            return await handler(request)
        _drop_answer_to_pause(request)
        self._hear(request.state)
        await self._gate.refresh(kind)
        if request.tool is not None:
            bound = self._gate.bound(name)
            args = {key: value for key, value in written.items() if key not in bound}
            tool = self._guarded(request, request.tool)
            return await handler(request.override(tool=tool, tool_call={**request.tool_call, "args": args}))

        # A later middleware may yet supply the tool.
        async def perform(bound: JSONObject) -> Any:
            return await handler(request.override(tool_call={**request.tool_call, "args": {**written, **bound}}))

        try:
            return await self._make(request, kind, ToolCall(name, Parameters({}, ()), written, written), perform)
        except Told as told:
            return _tell(request, told)

    async def _make(
        self,
        request: ToolCallRequest,
        kind: Kind,
        call: ToolCall,
        perform: Callable[[JSONObject], Awaitable[Any]],
        part: Callable[[Any], Any] = lambda result: result,
    ) -> Any:
        return await self._gate.make(
            call,
            perform,
            recorded=lambda result: _recorded(part(result)),
            control_flow=_control_flow,
            kind=kind,
            watch=_watch_graph(request) if kind is BlockingWire else None,
        )

    def _guarded(self, request: ToolCallRequest, tool: BaseTool) -> BaseTool:
        """Copy a tool for one call, with the gate between the validation of its arguments and its work."""
        parameters, written = self._parameters(tool), request.tool_call["args"]
        has_artifact = tool.response_format == "content_and_artifact"

        async def run(work: Callable[..., Awaitable[Any]], kind: Kind, args: Any, kwargs: JSONObject) -> Any:
            async def perform(bound: JSONObject) -> Any:
                return await work(*args, **{**kwargs, **bound})

            def content(result: Any) -> Any:
                return result[0] if has_artifact and isinstance(result, tuple) and result else result

            # A tool that takes one string gets it by position.
            values = written if args else _values(tool, parameters, written, kwargs)
            try:
                call = ToolCall(tool.name, parameters, written, values)
                return await self._make(request, kind, call, perform, content)
            except Told as told:
                return (_tell(request, told), None) if has_artifact else _tell(request, told)

        @functools.wraps(tool._run)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            return finish(run(_as_coroutine(tool._run), BlockingWire, args, kwargs))

        @functools.wraps(tool._arun)
        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await run(tool._arun, AsyncWire, args, kwargs)

        copy = tool.model_copy()
        if (
            (unset := parameters.bound_fields)
            and inspect.isclass(base := tool.args_schema)
            and issubclass(base, BaseModel)
        ):
            fields: JSONObject = dict.fromkeys(unset, (Any, None))
            copy.args_schema = create_model(base.__name__, __base__=base, **fields)
        # A blocking tool's own `ainvoke` would wait for the gate on a thread, which nothing can cancel.
        vars(copy).update(_run=blocking, _arun=awaited, ainvoke=functools.partial(BaseTool.ainvoke, copy))
        return copy


def _as_coroutine(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    async def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return call


def _watch_graph(request: ToolCallRequest) -> Watch:
    """A blocking graph runs its tools on threads of its own, which go on when its caller is cancelled."""
    outermost = request.runtime.config.get("configurable", {}).get("checkpoint_ns", "").partition("|")[0]
    task = outermost.rpartition(":")[2]

    def given_up() -> bool:
        for top in sys._current_frames().values():
            loops = (frame.f_locals.get("loop") for frame in stack(top) if frame.f_code is Pregel.stream.__code__)
            if any(task in getattr(loop, "tasks", ()) for loop in loops):
                return has_given_up(top)
        return False

    return given_up


def _messages(state: Any) -> list[Any]:
    if not isinstance(state, list):
        state = state.get("messages", []) if isinstance(state, dict) else getattr(state, "messages", [])
    return convert_to_messages(state)


def _values(tool: BaseTool, parameters: Parameters, written: JSONObject, kwargs: JSONObject) -> JSONObject:
    """Give what the tool gets from the model or by default, without what the framework injects."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    given = {
        name: value for name, value in defaults.items() if value is not None and value is not inspect.Parameter.empty
    }
    given |= tool._filter_injected_args(kwargs)
    shown = {*parameters.names, *parameters.schema.get("properties", ())}
    return {name: value for name, value in given.items() if name in shown or (name in written and name in kwargs)}


def _recorded(result: Any) -> Any:
    if isinstance(result, Command):
        messages = result.update.get("messages", []) if isinstance(result.update, dict) else []
        result = next((each for each in reversed(messages) if isinstance(each, ToolMessage)), None)
    if not isinstance(result, ToolMessage):
        return result
    if result.status == "error":
        raise ErrorResult(result.text)
    return result.content


def _control_flow(error: BaseException) -> Outcome | None:
    if isinstance(error, ParentCommand):
        return "succeeded"  # It has done its work, and hands over.
    # After an interrupt, the framework runs the tool again from its start.
    return "failed" if isinstance(error, GraphInterrupt) else None


def _tell(request: ToolCallRequest, told: Told) -> ToolMessage:
    """Pause if the call waits for a person and the graph can be resumed, or else give the model's message."""
    if told.pause and _can_pause(request):
        answers = request.runtime.config["configurable"][CONFIG_KEY_SCRATCHPAD]
        if (answer := answers.get_null_resume(True)) is not None:
            answers.resume.append(answer)  # It is for an interrupt of the tool's own.
        answers.resume.append(_PAUSED)
        while True:
            interrupt(told.pause)  # This passes over the answers so far, and then raises.
    call = request.tool_call
    return ToolMessage(str(told), name=call["name"], tool_call_id=call["id"], status="error")


def _can_pause(request: ToolCallRequest) -> bool:
    """Resuming runs a whole node again. If that makes several calls, those that were made would be repeated."""
    config = request.runtime.config
    if not config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER):
        return False
    reply = next((each for each in reversed(_messages(request.state)) if isinstance(each, AIMessage)), None)
    return config["metadata"]["langgraph_path"][0] == PUSH or (reply is not None and len(reply.tool_calls) == 1)


def _drop_answer_to_pause(request: ToolCallRequest) -> None:
    """What resumed pawl's pause decides nothing, and must not pass for the answer to an interrupt of the tool's own."""
    config = request.runtime.config.get("configurable", {})
    answers = config.get(CONFIG_KEY_SCRATCHPAD)
    if answers and _PAUSED in answers.resume:
        answers.get_null_resume(True)
        del answers.resume[answers.resume.index(_PAUSED) :]
        config[CONFIG_KEY_SEND]([(RESUME, answers.resume)])
