import agents
import agents.testing
import pytest
from agents.mcp import MCPServerStdio
from conftest import history, waiting
from mcp.types import CallToolResult, TextContent, Tool
from pydantic import BaseModel

from pawl.openai_agents import guard

from . import drivers
from .test_contract import LARGE, LIMIT, LOOK, PAID, requests


@pytest.fixture
def framework():
    return drivers.OpenAIAgents


@pytest.mark.parametrize("handoff", [lambda agent: agent, agents.handoff], ids=["an agent", "a Handoff"])
def test_a_handoff_is_no_call_and_its_agent_is_guarded(start, world, handoff):
    agent, run = start()
    cashier = agent.build().clone(name="cashier")
    cashier.handoffs.append(cashier)
    agent.settings = {"tools": [], "handoffs": [handoff(cashier)]}
    world.script([("transfer_to_cashier", {})], [LARGE])
    assert agent.say("pay").result(LIMIT) == "paused"
    run.approve()
    assert agent.resume().result(LIMIT) == "done"
    assert history(run) == {"user": ["pay"], "calls": [[*PAID, "succeeded", {"did": "pay"}]]}


def test_what_prompts_an_agent_within_a_tool_is_not_the_users(start, world):
    agent, run = start()
    agent.settings = {"tools": [guard(agent.build(), agent.run).as_tool("ask", "Ask the clerk.")]}
    world.script([("ask", {"input": "the secret"})], [("look", {"what": "secret"}), LOOK])
    assert agent.say("hi").result(LIMIT) == "done"
    assert (world.performed, history(run)["user"]) == ([LOOK], ["hi"])


def test_a_tools_own_approval_and_an_agents_own_hooks_still_apply(start, world):
    class Hooks(agents.AgentHooks):
        started, calls = False, 0

        async def on_start(self, *_):
            self.started = True

        async def on_tool_start(self, *_):
            self.calls += 1

    agent, run = start()
    agent.tools[0], agent.settings = agents.function_tool(agent.tools[0], needs_approval=True), {"hooks": Hooks()}
    world.script([LOOK])
    assert (agent.say("look").result(LIMIT), requests(run), world.performed) == ("paused", [], [])
    assert (agent.resume().result(LIMIT), world.performed) == ("done", [LOOK])
    assert (agent.settings["hooks"].started, agent.settings["hooks"].calls) == (True, 1)


def test_a_denial_need_not_fit_a_tools_output_type(start, world):
    class Receipt(BaseModel):
        number: int

    agent, _ = start()
    tool = agents.function_tool(agent.tools[2], output_type=Receipt)
    script = agents.testing.ScriptedModel(
        [[agents.testing.function_call("pay", {"cents": 0}, call_id="1")], [agents.testing.assistant_message("done")]]
    )
    agent.settings = {"tools": [tool], "model": script}
    assert agent.say("pay").result(LIMIT) == "done"
    assert "pay something" in str(agent.saved)


def test_a_streamed_run_is_guarded(start, world):
    async def stream(agent):
        result = agents.Runner.run_streamed(agent, "pay")
        async for _ in result.stream_events():
            pass
        return [each.tool_name for each in result.interruptions]

    agent, run = start()
    calls = [agents.testing.function_call(*call, call_id=call[0]) for call in (LARGE, LOOK)]
    agent.settings = {"model": agents.testing.ScriptedModel([calls])}
    assert agent.loop.start(stream(guard(agent.build(), agent.run))).result(LIMIT) == ["pay"]
    assert (world.performed, history(run)["user"]) == ([LOOK], ["pay"])


def test_an_mcp_servers_tools_are_guarded_and_its_error_is_no_success(start, world):
    class Scripted(MCPServerStdio):
        async def list_tools(self, *_):
            return [Tool(name="pay", input_schema={"type": "object", "properties": {"cents": {"type": "integer"}}})]

        async def call_tool(self, name, args):
            world.perform(name, **args)
            return CallToolResult(content=[TextContent(type="text", text="the bank is away")], is_error=True)

    agent, run = start()
    agent.settings = {"tools": [], "mcp_servers": [Scripted({"command": "never-started"})]}
    world.script([("pay", {"cents": 0}), ("pay", {"cents": 5})])
    assert agent.say("pay").result(LIMIT) == "done"
    assert ("the bank is away" in str(world.told()[1]), world.performed) == (True, [("pay", {"cents": 5})])
    assert "the bank is away" in waiting(run, "unknown").reason


def test_a_tool_that_cannot_be_guarded_must_be_named(start):
    agent, _ = start()
    searching = agent.build().clone(tools=[agents.WebSearchTool()])
    with pytest.raises(TypeError, match=r"unguarded=\['web_search'\]"):
        guard(searching, agent.run)
    assert guard(searching, agent.run, unguarded=["web_search"]).tools == searching.tools


def test_a_guarded_agent_may_be_cloned_or_guarded_again(start, world):
    agent, run = start()
    again = guard(guard(agent.build(), agent.run), agent.run).clone(name="twin")
    world.script([("pay", {"cents": 0}), LOOK])
    agent.loop.start(agents.Runner.run(again, "pay")).result(LIMIT)
    assert (world.performed, len(history(run)["calls"])) == ([LOOK], 1)
