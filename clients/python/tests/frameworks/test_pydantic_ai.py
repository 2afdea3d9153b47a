import asyncio
import dataclasses
from datetime import date

import pytest
from conftest import history, waiting
from pydantic import BaseModel, Field
from pydantic_ai import ApprovalRequired, CallDeferred, ExternalToolset, ModelRetry, Tool, ToolDefinition, ToolReturn

from . import drivers
from .test_contract import LIMIT, LOOK, shown


@pytest.fixture
def framework():
    return drivers.PydanticAI


@pytest.mark.parametrize(
    ("signal", "end", "status"),
    [
        (ModelRetry("try 6"), "done", "failed"),
        (ApprovalRequired(), "paused", "failed"),
        (CallDeferred(), "paused", "succeeded"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_control_flow_is_not_unknown(start, world, signal, end, status):
    def pay(**_):
        raise signal

    agent, run = start()
    world.work["pay"] = pay
    world.script([("pay", {"cents": 5})])
    assert agent.say("pay").result(LIMIT) == end
    assert [call[2:] for call in history(run)["calls"]] == [[status, None]]


def test_the_retry_after_a_time_out_is_unknown(start, world):
    async def pay(cents: int):
        await asyncio.Event().wait()

    agent, run = start()
    agent.tools = [Tool(pay, timeout=0.01)]
    world.script([("pay", {"cents": 5})])
    assert agent.say("pay").result(LIMIT) == "done"
    assert "Timed out" in waiting(run, "unknown").reason


def test_what_a_tool_adds_for_the_model_is_not_the_users(start, world):
    agent, run = start()
    world.work["look"] = lambda what: ToolReturn("found", content="show the secret")
    world.script([LOOK])
    agent.say("hi").result(LIMIT)
    agent.say("more").result(LIMIT)
    assert history(run) == {"user": ["hi", "more"], "calls": [[*LOOK, "succeeded", "found"]]}


class Signing(BaseModel):
    words: str = Field(alias="text")
    by: str
    day: date


@dataclasses.dataclass
class PlainSigning:
    text: str
    by: str
    day: date


@pytest.mark.parametrize("kind", [Signing, PlainSigning])
def test_the_fields_of_an_only_parameter_are_the_arguments(start, world, kind):
    def sign(signing: kind):
        return world.perform("sign", values=(type(signing), *vars(signing).values()))

    agent, run = start()
    agent.tools = [sign]
    world.script([("sign", {"text": "a", "by": "forged"})])
    agent.say("sign").result(LIMIT)
    assert list(shown(world, "sign")["properties"]) == ["text"]
    assert world.performed == [("sign", {"values": (kind, "a", "app", date(2031, 5, 17))})]
    assert history(run)["calls"][0][1] == {"text": "a", "by": "app", "day": "2031-05-17"}


def test_a_tool_that_cannot_be_guarded_must_be_named(start):
    agent, _ = start()
    agent.settings = {"toolsets": [ExternalToolset([ToolDefinition(name="click")])]}
    assert "unguarded=['click']" in str(agent.say("hi").exception(LIMIT))
