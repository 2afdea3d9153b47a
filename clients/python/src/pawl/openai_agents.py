"""Put the tools of an OpenAI Agents SDK agent behind the gate: `Runner.run(guard(agent, run), prompt)`.

The SDK has no public way to read a call's validated arguments, or to see an exception before it becomes
a text. So this uses some of its private names, and the extra admits only the version that is tested.
"""

import copy
import dataclasses
import inspect
import json
import weakref
from contextvars import ContextVar
from typing import Any, TypeVar

from agents import Agent, AgentHooks, FunctionTool, Handoff, ModelBehaviorError, RunContextWrapper, ToolApprovalItem
from agents._function_tool_arguments import PreparedFunctionArguments
from agents.mcp._compat import result_is_error
from agents.tool import (
    _DEFAULT_FAILURE_HANDLED_ATTR,
    _FailureHandlingFunctionToolInvoker,
    _parse_function_tool_json_input,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval, parse_function_tool_arguments
from pydantic import ValidationError
from typing_extensions import Unpack

from ._base import BaseRun
from ._gate import ErrorResult, Gate, Options, Told, ToolCall
from ._parameters import Parameters
from ._types import JSONObject
from ._values import dumps

__all__ = ["guard"]

A = TypeVar("A", bound=Agent[Any])

# The results that MCP servers have given within the present call.
_mcp_results: ContextVar[list[Any]] = ContextVar("pawl_mcp_results")


def guard(agent: A, run: BaseRun, **options: Unpack[Options]) -> A:
    """Copy an agent, and those that it hands off to, with every tool guarded. The agent itself is not changed."""
    guarded: A = _Team(Gate(run, **options)).guard(agent)
    return guarded


class _Team:
    """The guarded copies of agents that hand off to each other."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._copies: dict[int, Any] = {}

    def guard(self, agent: Any) -> Any:
        agent = getattr(agent, "_pawl_original", agent)  # as for a result's `last_agent`
        if id(agent) in self._copies:
            return self._copies[id(agent)]
        if hasattr(agent, "_pawl_gate"):
            raise TypeError(f"{agent.name} is a clone of a guarded agent; clone the agent first, and guard the clone")
        for tool in agent.tools:
            if not isinstance(tool, FunctionTool):
                self._gate.check_unguarded(tool.name)
        guarded = self._copies[id(agent)] = copy.copy(agent)
        # `clone` keeps an agent's class, and would drop a method that was set on the agent.
        guarded.__class__ = type(type(agent).__name__, (_GuardedAgent, type(agent)), {"_pawl_gate": self._gate})
        guarded._pawl_original, guarded.hooks = agent, _Hooks(self._gate, agent.hooks)
        guarded.handoffs = [
            self._handoff(each) if isinstance(each, Handoff) else self.guard(each) for each in agent.handoffs
        ]
        return guarded

    def _handoff(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Any:
            return self.guard(await handoff.on_invoke_handoff(context, arguments))

        guarded = dataclasses.replace(handoff, on_invoke_handoff=invoke)
        # A paused run that is read back finds its agent by this.
        if target := handoff._agent_ref and handoff._agent_ref():
            guarded._agent_ref = weakref.ref(self.guard(target))
        return guarded


class _GuardedAgent(Agent[Any]):
    _pawl_gate: Gate

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Any]:
        gate = self._pawl_gate
        await gate.refresh()
        for server in self.mcp_servers:
            _note_results(server)
        tools = []
        for tool in await super().get_all_tools(run_context):
            if not isinstance(tool, FunctionTool):
                gate.check_unguarded(tool.name)
            elif tool.qualified_name not in gate.unguarded:
                tool = _GuardedTool(gate, tool).copy
            tools.append(tool)
        return tools


def _note_results(server: Any) -> None:
    """The SDK gives an MCP server's error as if it were a result, so this looks at what the server gave."""
    call_tool = server.call_tool

    async def noted(*args: Any, **kwargs: Any) -> Any:
        result = await call_tool(*args, **kwargs)
        _mcp_results.get([]).append(result)
        return result

    if getattr(call_tool, "__code__", None) is not noted.__code__:
        server.call_tool = noted


class _Hooks(AgentHooks[Any]):
    """An agent's own hooks, and two of pawl's."""

    def __init__(self, gate: Gate, own: Any) -> None:
        self._gate, self._own = gate, own or AgentHooks()
        for name in dir(AgentHooks):
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(self._own, name))

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        self._gate.hear(item.get("content") for item in context.turn_input if item.get("role") == "user")
        await self._gate.refresh()
        await self._own.on_start(context, agent)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: Any) -> None:
        # Once `needs_approval` is a function, the SDK pauses unasked for arguments that are empty or malformed.
        for call in response.output:
            if call.type == "function_call" and parse_function_tool_arguments(call.arguments) is None:
                tool = next((each for each in await agent.get_all_tools(context) if each.name == call.name), None)
                guarded = getattr(getattr(tool, "needs_approval", None), "__self__", None)
                if isinstance(guarded, _GuardedTool) and not await guarded.pauses(
                    context, call.arguments, call.call_id
                ):
                    context.approve_tool(ToolApprovalItem(agent=agent, raw_item=call))
        await self._own.on_llm_end(context, agent, response)


class _GuardedTool:
    """`copy` is the tool for the SDK to use."""

    def __init__(self, gate: Gate, tool: FunctionTool) -> None:
        self._gate, self._tool = gate, tool
        self.copy = copy.copy(tool)
        self._work: Any = tool.on_invoke_tool
        self.copy.on_invoke_tool = self._invoke
        if isinstance(invoker := tool.on_invoke_tool, _FailureHandlingFunctionToolInvoker):
            # The gate goes inside the handler that turns an exception into a text.
            self._work = invoker._invoke_tool_impl
            self.copy.on_invoke_tool = handler = copy.copy(invoker)
            handler._invoke_tool_impl, handler._function_tool = self._invoke, self.copy
        if gate.pause:
            self.copy.needs_approval = self._needs_approval
        # Only a tool that `function_tool` made has these.
        inner = inspect.getclosurevars(self._work).nonlocals if hasattr(tool, "__wrapped__") else None
        self._schema: Any = inner and inner["schema"]
        self._prepare: Any = inner and inner["_prepare_arguments"]
        core = self._schema and self._schema.params_pydantic_model.__pydantic_core_schema__
        self._parameters = Parameters(tool.params_json_schema, gate.bound(tool.qualified_name), core)
        self.copy.params_json_schema = self._parameters.schema

    def _read(self, arguments: str) -> tuple[ToolCall, Any]:
        """Give a call, and the Pydantic model of its arguments if there is one, or raise the SDK's error."""
        tool, parameters = self._tool, self._parameters
        written = _parse_function_tool_json_input(tool_name=tool.name, input_json=arguments)
        if not self._schema:
            return ToolCall(tool.qualified_name, parameters, written, written), None
        model = self._schema.params_pydantic_model
        validator = parameters.validator if parameters.bound_fields else model.__pydantic_validator__
        try:
            parsed = validator.validate_python(copy.deepcopy(written))
        except ValidationError:
            if not parameters.bound_fields:
                self._prepare(arguments, tool.name)
            raise ModelBehaviorError(f"Invalid JSON input for tool {tool.name}") from None
        return ToolCall(tool.qualified_name, parameters, written, dict(parsed)), parsed

    async def _needs_approval(self, context: RunContextWrapper[Any], written: JSONObject, call_id: str) -> bool:
        return await self.pauses(context, json.dumps(written), call_id)

    async def pauses(self, context: RunContextWrapper[Any], arguments: str, call_id: str) -> bool:
        """Say whether the tool's own `needs_approval` or the gate wants a person. One pause serves both."""
        own = await evaluate_function_tool_approval(self._tool, context, arguments, call_id)
        try:
            call, _ = self._read(arguments)
        except Exception:  # `_invoke` raises it again, where the SDK handles it.
            return own.outcome != "invoke"
        return await self._gate.asks(call) or own.outcome != "invoke"

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        call, parsed = self._read(arguments)
        mcp_results: list[Any] = []

        async def perform(bound: JSONObject) -> Any:
            if parsed is None:
                _mcp_results.set(mcp_results)
                return await self._work(context, dumps({**call.written, **bound}) if bound else arguments)
            # The function gets the very values that the gate saw. A second validation could give others.
            vars(parsed).update(bound)
            given = self._schema.to_call_args(parsed)
            context._function_tool_arguments = PreparedFunctionArguments(self._prepare, arguments, *given)
            return await self._work(context, arguments)

        def recorded(result: Any) -> Any:
            if self._tool._mcp_tool_binding and any(map(result_is_error, mcp_results)):
                raise ErrorResult(result)
            return result

        try:
            return await self._gate.make(call, perform, recorded=recorded)
        except Told as told:
            setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)  # It need not fit the tool's output schema.
            return str(told)
