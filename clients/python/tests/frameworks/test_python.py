"""What the three Python frameworks have in common, beyond the contract."""

import asyncio
import subprocess
import sys
from datetime import timedelta
from typing import Annotated

import pytest
from conftest import ROOT, history
from pydantic import BaseModel, Field, HttpUrl, SecretStr
from typing_extensions import TypedDict

import pawl
from pawl._gate import Gate

from . import drivers
from .test_contract import LIMIT, check_cancelling_performs_nothing


@pytest.fixture(params=["OpenAIAgents", "PydanticAI", "LangChain"])
def framework(request):
    return getattr(drivers, request.param)


def test_the_client_imports_no_framework():
    check = "import sys, pawl; print(*sorted({'agents', 'langchain', 'pydantic', 'pydantic_core'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=ROOT / "clients/python/src", text=True) == "\n"


def test_a_blocking_function_under_run_guard_stops_with_its_agent(start, world):
    agent, run = start(guarded=False)
    agent.tools[2] = run.guard(agent.tools[2])
    check_cancelling_performs_nothing(agent, run, world)


def test_a_rule_sees_a_key_that_validation_renames(start, world):
    class Letter(TypedDict):
        bcc_to: Annotated[str, Field(alias="bccTo")]

    def mail(letter: Letter, subject: str):
        """Send a letter."""
        return world.perform("mail")

    agent, _ = start()
    agent.tools = [mail]
    world.script([("mail", {"letter": {"bccTo": "eve"}, "subject": "hi"})])
    agent.say("write").result(LIMIT)
    assert (world.performed, "no blind copies" in world.told()[0]) == ([], True)


def test_rules_see_values_that_pydantic_made(start, world):
    class Query(BaseModel):
        url: HttpUrl
        key: SecretStr
        within: timedelta = Field(exclude=True)

    def ask(query: Query, times: int):
        """Ask."""

    agent, run = start()
    agent.tools = [ask]
    args = {"query": {"url": "http://a.example/", "key": "k", "within": "PT5S"}, "times": 1}
    world.script([("ask", args)])
    agent.say("ask").result(LIMIT)
    assert history(run)["calls"] == [["ask", args, "succeeded", None]]


def test_an_exception_that_did_nothing_is_a_failure(start, world):
    agent, run = start(did_nothing=ZeroDivisionError)
    world.work["pay"] = lambda **_: 1 / 0
    world.script([("pay", {"cents": 5})])
    agent.say("pay").exception(LIMIT)
    assert [call[2] for call in history(run)["calls"]] == ["failed"]


def test_a_bound_argument_that_the_tool_lacks_stops_the_call(start, world):
    def sign(text: str):
        """Sign."""
        return world.perform("sign")

    agent, run = start()
    agent.tools = [sign]
    world.script([("sign", {"text": "a"})])
    assert agent.say("sign").result(LIMIT) == "done"
    assert (world.performed, "has not run" in world.told()[0]) == ([], True)
    assert [call[2] for call in history(run)["calls"]] == ["failed"]


def test_a_paused_call_says_why_it_waits_and_is_not_nested(server, caplog):
    with pawl.Client(server.url, server.tokens["app"]) as client, server.paused():
        run = client.start("shop")
        pay = run.guard(lambda cents: pytest.fail("it ran"), tool="pay", wait=0)
        with pytest.raises(pawl.Pending, match="an operator has paused calls of this tool") as raised:
            run.guard(lambda what: pay(1), tool="look")("stock")
    assert raised.value.request is None
    assert "an operator has paused" in caplog.text


@pytest.mark.stops_the_server
def test_a_second_adapter_knows_what_is_bound_while_the_server_is_down(server):
    with pawl.Client(server.url, server.tokens["app"]) as client:
        run = client.start("shop")
        asyncio.run(Gate(run).refresh())
        server.kill()
        second = Gate(run)
        asyncio.run(second.refresh())
        server.start()
    assert "by" in second.bound("sign")
