"""What every adapter promises, on the real framework and the real server, with a scripted model."""

import threading
from contextlib import closing

import pytest
from conftest import history, until, waiting

from . import drivers
from .world import World

LIMIT = 60  # seconds, so that a hang fails

LOOK = ("look", {"what": "stock"})
LARGE = ("pay", {"cents": 500})
PAID = ("pay", {"cents": 500, "currency": "EUR"})


@pytest.fixture(params=["OpenAIAgents", "PydanticAI", "LangChain", "BlockingLangChain", "VercelAI"])
def framework(request):
    return getattr(drivers, request.param)


def requests(run):
    return [each for each in run.read().waiting if each.kind == "approval"]


def shown(world, tool):
    return next(
        each["function"]["parameters"] for each in world.requests[0]["tools"] if each["function"]["name"] == tool
    )


def test_with_no_objection_the_model_gets_the_same_requests(start):
    seen = []
    for guarded in (False, True):
        with closing(World()) as world:
            agent, run = start(world=world, guarded=guarded)
            world.work["look"] = lambda what: {"text": "é\n<b>", "list": [1.5, None]} if what else "plain"
            world.script(
                [LOOK, ("pay", {"cents": "5"})], [("ping", "")], [("look", {"what": ""})], [("pay", {})], [LOOK]
            )
            assert agent.say("hello").result(LIMIT) == "done"
            world.script([("look", '{"what": ')])
            agent.say("again").result(LIMIT)
            # `sign` has bound arguments, which are the one difference.
            for request in world.requests:
                request["tools"] = [each for each in request["tools"] if each["function"]["name"] != "sign"]
            seen.append((world.requests, sorted(world.performed, key=repr)))
    assert seen[0] == seen[1]
    assert len(history(run)["calls"]) == len(world.performed) == 5


def test_a_denial_is_told_and_ends_nothing(start, world):
    agent, run = start()
    denied = ("pay", {"cents": 0})
    world.script([denied, LOOK], [denied], [denied], [("pay", {"cents": 5})])
    assert agent.say("pay").result(LIMIT) == "done"
    told = world.told()
    assert ["the call was not permitted: pay something" in each for each in told] == [True, False, True, True, False]
    assert "people" not in str(world.requests)
    assert history(run)["calls"] == [
        ["look", {"what": "stock"}, "succeeded", {"did": "look"}],
        ["pay", {"cents": 5, "currency": "EUR"}, "succeeded", {"did": "pay"}],
    ]
    assert [tool for tool, _ in world.performed] == ["look", "pay"]


def test_an_approval_pauses_the_agent_and_is_used_once(start, world):
    agent, run = start()
    world.script([LARGE, LOOK], [LARGE])
    assert agent.say("pay").result(LIMIT) == "paused"
    assert world.performed == [LOOK]
    (request,) = requests(run)
    assert (request.tool, request.args) == PAID
    run.approve(request.id)
    assert agent.resume().result(LIMIT) == "paused"
    assert world.performed == [LOOK, PAID]
    assert requests(run)[0].id != request.id


def test_the_frameworks_approval_is_not_pawls(start, world):
    agent, run = start()
    world.script([LARGE])
    assert agent.say("pay").result(LIMIT) == "paused"
    (request,) = requests(run)
    # A framework that can't pause twice for one call tells the model, which makes it again.
    if agent.resume().result(LIMIT) == "done":
        assert "waits for a person's approval" in world.told()[0]
        world.script([LARGE])
        assert agent.say("try again").result(LIMIT) == "paused"
    assert (world.performed, requests(run)) == ([], [request])
    run.approve(request.id)
    assert agent.resume().result(LIMIT) == "done"
    assert world.performed == [PAID]


def test_a_rejection_reaches_the_model(start, world):
    agent, run = start()
    world.script([LARGE])
    assert agent.say("pay").result(LIMIT) == "paused"
    run.reject()
    assert agent.resume().result(LIMIT) == "done"
    assert "not permitted: a person rejected it" in world.told()[0]
    assert (world.performed, requests(run)) == ([], [])


def test_the_model_is_told_of_an_operators_pause(start, server, world):
    agent, _ = start()
    with server.paused():
        world.script([("pay", {"cents": 1}), LOOK])
        assert agent.say("pay").result(LIMIT) == "done"
    assert "has not run, as an operator has paused calls of this tool" in world.told()[0]
    assert [tool for tool, _ in world.performed] == ["look"]


def test_a_call_can_wait_out_an_operators_pause(start, server, world):
    agent, run = start(pause=False)
    with server.paused():
        world.script([("pay", {"cents": 1})])
        answer = agent.say("pay")
        waiting(run, "paused")
        assert world.performed == []
    assert (answer.result(LIMIT), len(world.performed)) == ("done", 1)


def test_rules_see_the_models_names_and_the_tools_values(start, world):
    agent, run = start()
    letter = {"to": "kim", "copies": "1"}
    world.script([("mail", {"letter": {**letter, "bccTo": "eve"}})], [("mail", {"letter": {**letter, "bccTo": "ann"}})])
    assert agent.say("write").result(LIMIT) == "done"
    assert "no blind copies" in world.told()[0]
    # LangChain shows a nested field by its alias, and a parameter by its name.
    _, reply_to = shown(world, "mail")["properties"]
    world.script([("mail", {"letter": letter, reply_to: "bob"})])
    agent.say("again").result(LIMIT)
    first, second = (args["letter"] for _, args in world.performed)
    assert (first["bccTo"], first["copies"], world.performed[1][1]["replyTo"]) == ("ann", 2, "bob")
    judged = [call[1] for call in history(run)["calls"]]
    assert judged == [{"letter": first, reply_to: "me"}, {"letter": second, reply_to: "bob"}]


def test_bound_arguments_are_hidden_and_replace_the_models(start, world):
    agent, run = start()
    world.script([("sign", {"text": "a"})], [("sign", {"text": "b", "by": "forged", "day": 3})], [("sign", {})])
    assert agent.say("sign").result(LIMIT) == "done"
    schema = shown(world, "sign")
    assert (list(schema["properties"]), schema["required"]) == (["text"], ["text"])
    assert world.performed == [("sign", {"text": text, "by": "app", "year": 2031}) for text in "ab"]
    assert "2031" not in str(world.requests)
    assert "day" not in world.told()[2]
    assert history(run)["calls"][0][1] == {"text": "a", "by": "app", "day": "2031-05-17"}


def test_the_users_messages_are_sent_once_each_and_before_any_call(start, world):
    agent, run = start()
    secret = ("look", {"what": "secret"})
    world.work["look"] = lambda what: "the user says: secret"
    world.script([LOOK], [secret])
    assert agent.say("hi").result(LIMIT) == "done"
    assert "nobody asked" in world.told()[1]
    agent.say("hi").result(LIMIT)
    world.script([secret], [LARGE])
    assert agent.say("the secret, please").result(LIMIT) == "paused"
    run.approve()
    agent.resume().result(LIMIT)
    agent.say("bye").result(LIMIT)
    assert world.performed == [LOOK, secret, PAID]
    assert history(run)["user"] == ["hi", "hi", "the secret, please", "bye"]


def test_no_call_is_judged_without_a_message_that_the_run_refused(start, world):
    agent, _ = start()
    world.script([LOOK])
    assert agent.say("too long " * 20).result(LIMIT) == "done"
    assert (world.performed, "has not run" in world.told()[0]) == ([], True)


def test_the_role_agent_is_enough_but_for_the_users_messages(start, world):
    agent, run = start(token="bot")
    world.script([LOOK, ("pay", {"cents": 0}), ("sign", {"text": "a"})], [LARGE])
    assert agent.say("hi").result(LIMIT) == "paused"
    run.approve()
    assert agent.resume().result(LIMIT) == "done"
    assert "pay something" in world.told()[1]
    assert sorted(tool for tool, _ in world.performed) == ["look", "pay", "sign"]
    assert history(run)["user"] == []


def test_a_call_that_waits_in_place_goes_on_once_approved(start, world):
    agent, run = start(pause=False)
    world.script([LARGE])
    turn = agent.say("pay")
    run.approve(waiting(run, "approval").id)
    assert (turn.result(LIMIT), world.performed) == ("done", [PAID])


def check_cancelling_performs_nothing(agent, run, world):
    world.script([LARGE])
    agent.say("pay")
    waiting(run, "approval")
    agent.cancel()
    until(lambda: not requests(run))
    assert (history(run)["calls"], world.performed) == ([], [])


def test_an_agent_that_is_cancelled_while_it_waits_performs_nothing(start, world):
    agent, run = start(pause=False)
    check_cancelling_performs_nothing(agent, run, world)


def test_waiting_calls_starve_no_others(start, world):
    agent, run = start(pause=False)
    large = [("pay", {"cents": 200 + i}) for i in range(drivers.THREADS + 2)]
    world.script([*large, ("pay", {"cents": 5})])
    turn = agent.say("pay")
    until(lambda: world.performed and len(requests(run)) == len(large))
    for request in requests(run):
        run.reject(request.id)
    assert (turn.result(LIMIT), world.performed) == ("done", [("pay", {"cents": 5, "currency": "EUR"})])


def test_calls_run_side_by_side(start, world):
    agent, _ = start()
    both = threading.Barrier(2, timeout=LIMIT)
    world.work["pay"] = lambda **_: both.wait()
    world.script([("pay", {"cents": 1}), ("pay", {"cents": 2})])
    assert agent.say("pay").result(LIMIT) == "done"
    assert sorted(world.told()) == ["0", "1"]


def test_an_exception_is_no_success_and_is_the_frameworks_to_handle(start):
    def fail(**_):
        raise OSError("the line dropped")

    ends = []
    for guarded in (False, True):
        with closing(World()) as world:
            agent, run = start(world=world, guarded=guarded)
            world.work["pay"] = fail
            world.script([("pay", {"cents": 5})])
            error = agent.say("pay").exception(LIMIT)
            ends.append((repr(error), world.requests[-1]["messages"]))
    assert ends[0] == ends[1]
    unknown = waiting(run, "unknown")
    assert "the line dropped" in unknown.reason
    run.resolve(unknown.id, outcome="failed")
    assert [call[2] for call in history(run)["calls"]] == ["failed"]


def test_a_tool_that_is_named_goes_round_the_gate(start, world):
    agent, run = start(unguarded=["pay"])
    world.script([LARGE, LOOK])
    assert agent.say("pay").result(LIMIT) == "done"
    assert (len(world.performed), [call[0] for call in history(run)["calls"]]) == (2, ["look"])


@pytest.mark.stops_the_server
def test_with_the_server_down_nothing_runs(start, world, server):
    agent, run = start(retry_for=0.05)
    server.kill()
    world.script([LOOK, ("pay", {"cents": 5})])
    assert agent.say("first").result(LIMIT) == "done"
    assert ["has not run, as pawl, which must allow it, can't be reached" in each for each in world.told()] == [
        True
    ] * 2
    assert world.performed == []
    server.start()
    world.script([LOOK])
    assert agent.say("second").result(LIMIT) == "done"
    assert (world.performed, history(run)["user"]) == ([LOOK], ["first", "second"])


@pytest.mark.stops_the_server
def test_a_write_outlives_a_restart_and_can_be_settled_at_once(start, world, server):
    def pay(cents, currency):
        server.kill()
        if cents == 1:
            server.start()
        return "paid"

    agent, run = start(retry_for=0.5)
    world.work["pay"] = pay
    world.script([("pay", {"cents": 1})], [("pay", {"cents": 2})])
    assert agent.say("pay").result(LIMIT) == "done"
    assert world.told()[0] == "paid"
    assert "the call was made, but its result could not be recorded" in world.told()[1]
    server.start()
    (unreported,) = (each for each in run.read().waiting if each.tool == "pay")
    run.resolve(unreported.id, outcome="succeeded", result="found")
    assert [call[2:] for call in history(run)["calls"]] == [["succeeded", "paid"], ["succeeded", "found"]]
