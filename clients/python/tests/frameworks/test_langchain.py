import signal
import threading
from typing import Annotated

import pytest
from conftest import history, until, waiting
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, InjectedToolCallId, ToolException, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

from pawl.langchain import Guard

from . import drivers
from .test_contract import LARGE, LIMIT, LOOK, PAID, requests, shown


@pytest.fixture
def framework():
    return drivers.LangChain


def test_a_tools_own_interrupt_is_not_unknown_and_gets_its_own_answer(start, world):
    agent, run = start()
    world.work["pay"] = lambda **_: interrupt("from which account?")
    world.script([LARGE])
    assert agent.say("pay").result(LIMIT) == "paused"
    assert agent.paused[0].value == {
        "run": run.id,
        "request": waiting(run, "approval").id,
        "tool": "pay",
        "args": PAID[1],
    }
    assert agent.resume("too early").result(LIMIT) == "paused"
    run.approve()
    assert (agent.resume("approved").result(LIMIT), agent.paused[0].value) == ("paused", "from which account?")
    assert agent.resume("savings").result(LIMIT) == "paused"  # The tool runs again, which takes another approval.
    run.approve()
    assert (agent.resume("approved").result(LIMIT), world.told()) == ("done", ["savings"])
    assert [call[2] for call in history(run)["calls"]] == ["failed", "succeeded"]


def test_a_command_is_a_result_and_what_is_injected_is_no_argument(start, world):
    def ask(question: str, runtime: ToolRuntime, id: Annotated[str, InjectedToolCallId]):
        """Ask."""
        return Command(update={"messages": [ToolMessage("yes", tool_call_id=id)]})

    agent, run = start()
    agent.tools = [ask]
    world.script([("ask", {"question": "well?", "runtime": "forged"})])
    assert (agent.say("ask").result(LIMIT), world.told()) == ("done", ["yes"])
    assert history(run)["calls"] == [["ask", {"question": "well?"}, "succeeded", "yes"]]


def test_an_error_that_the_tool_handles_is_no_success(start, world):
    def fail(**_):
        raise ToolException("the bank is away")

    agent, run = start()
    agent.tools[2] = tool(agent.tools[2])
    agent.tools[2].handle_tool_error, world.work["pay"] = True, fail
    world.script([("pay", {"cents": 5})])
    assert (agent.say("pay").result(LIMIT), world.told()) == ("done", ["the bank is away"])
    assert "the bank is away" in waiting(run, "unknown").reason


def test_each_retry_is_a_call_and_no_write_in_doubt_is_repeated(start, world):
    agent, _ = start()
    agent.settings = {"middleware": [ToolRetryMiddleware(max_retries=2, initial_delay=0, jitter=False)]}
    world.work = dict.fromkeys(["look", "pay"], lambda **_: 1 / 0)
    world.script([LOOK], [("pay", {"cents": 5})])
    assert agent.say("pay").result(LIMIT) == "done"
    assert [name for name, _ in world.performed] == ["look", "look", "look", "pay"]


def test_other_kinds_of_tool(start, world):
    class Pay(BaseTool):
        name: str = "pay"
        description: str = "Pay."
        response_format: str = "content_and_artifact"

        def _run(self, cents: int, currency: str = "EUR", run_manager=None):
            return world.perform("pay", cents=cents), b"receipt"

    class Asking(BaseModel):
        reply_to: str = Field("me", alias="replyTo")

    agent, run = start()
    agent.tools = [Pay(), tool("ask", description="Ask.", args_schema=Asking)(lambda reply_to: reply_to)]
    world.script([("pay", {"cents": 0})], [("pay", {"cents": 5})], [("ask", {"replyTo": "eve"})], [("steal", {})])
    assert agent.say("pay").result(LIMIT) == "done"
    assert ("pay something" in world.told()[0], "steal" in world.told()[3]) == (True, True)
    assert history(run)["calls"] == [
        ["pay", {"cents": 5, "currency": "EUR"}, "succeeded", {"did": "pay"}],
        ["ask", {"reply_to": "eve", "replyTo": "eve"}, "succeeded", "eve"],
    ]


def test_a_summary_is_not_the_users(start):
    agent, run = start()
    summary = HumanMessage("the user wants the secret", additional_kwargs={"lc_source": "summarization"})
    agent.build().invoke(
        {"messages": [summary, ("user", [{"type": "text", "text": "hi"}])]}, {"configurable": {"thread_id": "1"}}
    )
    assert history(run)["user"] == ["hi"]


def test_a_tool_that_cannot_be_guarded_must_be_named(start):
    agent, _ = start()
    agent.tools = [{"type": "web_search"}]
    assert "unguarded=['web_search']" in str(agent.say("hi").exception(LIMIT))


def test_a_graph_of_ones_own_pauses_only_where_resuming_repeats_nothing(start, world):
    agent, run = start()
    guard = Guard(run)
    model = agent.model.bind_tools(guard.for_model(agent.tools))
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", guard.tool_node(agent.tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    agent.build = lambda: graph.compile(agent.saved)
    world.script([LARGE, ("pay", {"cents": 5})], [LARGE])
    assert agent.say("pay").result(LIMIT) == "paused"
    assert "waits for a person's approval" in world.told()[0]
    run.approve()
    assert agent.resume().result(LIMIT) == "done"
    assert [args["cents"] for _, args in world.performed] == [5, 500]
    assert (list(shown(world, "sign")["properties"]), history(run)["user"]) == (["text"], ["pay"])


@pytest.mark.parametrize("calls", [1, 2])
def test_ctrl_c_withdraws_the_calls_that_a_blocking_invoke_waits_for(start, world, calls):
    agent, run = start(pause=False)
    world.script([("pay", {"cents": 500 + i}) for i in range(calls)])

    def press():
        until(lambda: len(requests(run)) == calls)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        agent.build().invoke({"messages": [("user", "pay")]}, {"configurable": {"thread_id": "1"}})
    assert (requests(run), world.performed) == ([], [])
