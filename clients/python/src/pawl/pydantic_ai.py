"""Put a Pydantic AI agent's tools behind the gate: `agent.run(prompt, capabilities=[Guard(run)])`."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, RunContext, ToolFailed
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelResponse, TextContent, ToolReturn, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_ai.toolsets.function import FunctionToolsetTool
from pydantic_core import SchemaValidator
from typing_extensions import Unpack

from ._base import BaseRun
from ._call import Outcome
from ._gate import Gate, Options, Told, ToolCall
from ._parameters import Parameters
from ._types import JSONObject

__all__ = ["Guard"]


class Guard(AbstractCapability[Any]):
    """The capability that guards every tool. To pause, the agent needs `DeferredToolRequests` in its `output_type`."""

    def __init__(self, run: BaseRun, **options: Unpack[Options]) -> None:
        self._gate = Gate(run, **options)

    def get_ordering(self) -> CapabilityOrdering:
        # No other capability may change a call after the gate has seen it.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Guarded(toolset, self._gate)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        self._gate.hear(_user_messages(ctx))
        await self._gate.refresh()

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for tool in request_context.model_request_parameters.native_tools:
            self._gate.check_unguarded(tool.kind)
        return request_context


def _user_messages(ctx: RunContext[Any]) -> list[Any]:
    """A tool can add parts that look like the user's, so of those that follow a call, only the run's prompt counts."""
    contents, follows_calls, ends_in_doubt = [], False, False
    for message in ctx.messages:
        if isinstance(message, ModelResponse):
            follows_calls = bool(message.tool_calls)
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                ends_in_doubt = follows_calls
                contents += [] if follows_calls else [part.content]
    if ctx.prompt is not None:
        contents.append(ctx.prompt)
    elif ends_in_doubt:
        return []  # An earlier message must not pass for the latest.
    parts = ([each] if isinstance(each, str) else each for each in contents)
    return [[part.content if isinstance(part, TextContent) else part for part in each] for each in parts]


@dataclass
class _Guarded(WrapperToolset[Any]):
    gate: Gate
    parameters: dict[str, Parameters] = field(default_factory=dict)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        await self.gate.refresh()
        tools = await super().get_tools(ctx)
        return {name: tool if name in self.gate.unguarded else self._hide(name, tool) for name, tool in tools.items()}

    def _hide(self, name: str, tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
        if tool.tool_def.kind == "external":
            self.gate.check_unguarded(name)
        # The framework wraps the validator, and so does a Pydantic plugin. It gives its schema only for pickling.
        wrapper: Any = tool.args_validator
        validator = getattr(wrapper, "validator", wrapper)
        validator = getattr(validator, "_schema_validator", validator)
        core = validator.__reduce__()[1][:2] if isinstance(validator, SchemaValidator) else ()
        bound = self.gate.bound(name)
        parameters = self.parameters[name] = Parameters(tool.tool_def.parameters_json_schema, bound, *core)
        if parameters.bound_fields:
            is_wrapped = hasattr(wrapper, "validator")
            validator = replace(wrapper, validator=parameters.validator) if is_wrapped else parameters.validator
            tool = replace(tool, args_validator=validator)
        return (
            replace(tool, tool_def=replace(tool.tool_def, parameters_json_schema=parameters.schema)) if bound else tool
        )

    async def call_tool(self, name: str, tool_args: JSONObject, ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Any:
        if name in self.gate.unguarded:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        parameters = self.parameters[name]
        # The model sees the fields of a function's only parameter as if they were the function's.
        holder = next(iter(tool_args.values())) if parameters.are_one_object else tool_args
        values = holder
        if not isinstance(holder, dict):
            values = {
                **(getattr(holder, "model_extra", None) or {}),
                **{n: getattr(holder, n) for n in parameters.names},
            }

        async def perform(bound: JSONObject) -> Any:
            put = dict.__setitem__ if isinstance(holder, dict) else object.__setattr__
            for key, value in bound.items():
                put(holder, key, value)
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)

        def control_flow(error: BaseException) -> Outcome | None:
            # The framework also makes a ModelRetry of a time-out and of an MCP server's error, which prove nothing.
            if isinstance(error, ModelRetry):
                return "failed" if _is_function(tool) and not isinstance(error.__context__, TimeoutError) else None
            if isinstance(error, CallDeferred):
                return "succeeded"  # It has been handed on, and its result will come by another way.
            return "failed" if isinstance(error, ApprovalRequired) else None

        try:
            call = ToolCall(name, parameters, _written(ctx), values)
            return await self.gate.make(call, perform, recorded=_recorded, control_flow=control_flow)
        except Told as told:
            if told.pause:
                raise ApprovalRequired(told.pause) from None
            raise ToolFailed(str(told)) from None


def _is_function(tool: Any) -> bool:
    return _is_function(tool.source_tool) if hasattr(tool, "source_tool") else isinstance(tool, FunctionToolsetTool)


def _written(ctx: RunContext[Any]) -> JSONObject:
    responses = (message for message in reversed(ctx.messages) if isinstance(message, ModelResponse))
    calls = (call for response in responses for call in response.tool_calls if call.tool_call_id == ctx.tool_call_id)
    return next((call.args_as_dict() for call in calls), {})


def _recorded(result: Any) -> Any:
    return result.return_value if isinstance(result, ToolReturn) else result
