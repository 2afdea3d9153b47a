import asyncio
import dataclasses
import inspect
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from conftest import history, waiting
from pydantic import BaseModel, Field, field_serializer

import pawl


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(cents: int, memo: str | None = None, *, to: str = "kim") -> str:
        """Pay someone."""
        paid.append(cents)
        return "paid"

    return pay


def test_a_call_is_judged_with_its_defaults_and_recorded(run, pay, paid):
    guarded = run.guard(pay)
    assert (guarded.__name__, guarded.__doc__) == ("pay", "Pay someone.")
    assert inspect.signature(guarded) == inspect.signature(pay)
    assert guarded(5) == "paid"
    with pytest.raises(pawl.Refused) as raised:
        guarded(0)
    assert str(raised.value) == "the call was not permitted: pay something"
    assert "people" not in repr(raised.value)
    assert (raised.value.rules, raised.value.reasons) == (("positive",), ("for people alone",))
    assert history(run) == [["pay", {"cents": 5, "to": "kim"}, "succeeded", "paid"]]
    with pytest.raises(pawl.Refused, match="has ended"):
        guarded(5)
    assert paid == [5]


def test_a_call_waits_for_a_person(run, pay, paid):
    with ThreadPoolExecutor() as pool:
        rejected = pool.submit(run.guard(pay), 600)
        run.reject(waiting(run, "approval").id)
        assert rejected.exception().reasons == ("rejected by ann",)
        approved = pool.submit(run.guard(pay), 9007199254740993)
        request = waiting(run, "approval")
        assert (paid, request.args["cents"]) == ([], 9007199254740993)
        run.approve(request.id)
        assert approved.result() == "paid"
    assert paid == [9007199254740993]


def test_an_approval_is_kept_for_the_same_call_and_used_once(run, pay, paid):
    guarded = run.guard(wait=0)(pay)
    with pytest.raises(pawl.Pending) as raised:
        guarded(500)
    run.approve(raised.value.request)
    assert paid == []
    guarded(cents=500)
    with pytest.raises(pawl.Pending):
        guarded(500)
    assert paid == [500]


def test_bound_arguments_replace_the_callers(run):
    assert run.guard(lambda by, text: (by, text), tool="sign")(text="hi") == ("python", "hi")
    assert run.guard(lambda **rest: rest, tool="sign")(by="forged") == {"by": "python"}
    with pytest.raises(TypeError, match="binds by"):
        run.guard(lambda: pytest.fail("it ran"), tool="sign")()
    assert [call[2] for call in history(run)] == ["succeeded", "succeeded", "failed"]


def test_an_exception_leaves_a_write_unknown_unless_it_did_nothing(run):
    def pay(cents):
        raise ValueError("no such account") if cents == 1 else OSError("the line dropped")

    guarded = run.guard(pay, did_nothing=ValueError)
    with pytest.raises(ValueError, match="no such account"):
        guarded(1)
    with pytest.raises(ZeroDivisionError):
        run.guard(lambda: 1 / 0, tool="look")()
    with pytest.raises(OSError, match="dropped"):
        guarded(2)
    assert waiting(run, "unknown").reason == "OSError: the line dropped"
    with pytest.raises(pawl.Refused, match="taken effect"):
        guarded(2)
    run.resolve(outcome="succeeded", result="found")
    assert [call[2:] for call in history(run)] == [["failed", None], ["failed", None], ["succeeded", "found"]]


def test_values_that_are_not_json(run):
    @dataclasses.dataclass
    class Row:
        day: date
        parts: tuple

    @run.guard(ignore=["session"])
    def look(what, session=None):
        return session

    row = Row(date(2024, 5, 15), (float("nan"), "\ud800", range(2), {2: Decimal("0.10")}))
    assert look({Decimal("2.50"), 1}, row) is row
    for inexact in (object(), float("inf"), Decimal("1e1000"), Decimal("NaN"), {1: 1, "1": 2}, iter([])):
        with pytest.raises(TypeError, match=r"look\(what=.*no exact form"):
            look(inexact)
    recorded = {"day": "2024-05-15", "parts": ["nan", "\\ud800", "range(0, 2)", {"2": 0.1}]}
    assert history(run) == [["look", {"what": [1, 2.5]}, "succeeded", recorded]]


def test_arguments_have_the_names_that_a_model_uses(run):
    class Letter(BaseModel, arbitrary_types_allowed=True):
        bcc_to: str = Field(alias="bccTo", serialization_alias="bcc")
        pages: range

        @field_serializer("pages")
        def count(self, pages):
            return len(pages)

    @run.guard
    def sign(
        letters: list[Letter],
        reply_to: "Annotated[str, Field(alias='replyTo')]",
        signer: Annotated[str, Field(alias="by")],
    ):
        return signer

    assert sign([Letter(bccTo="eve", pages=range(2))], "kim") == "python"
    assert history(run)[0][1] == {"letters": [{"bccTo": "eve", "pages": 2}], "replyTo": "kim", "by": "python"}


def test_every_digit_of_a_decimal_survives(run):
    @run.guard
    def look(what):
        return what

    exact = [Decimal("0.1234567890123456789012345678"), Decimal("9007199254740993.5"), Decimal("1e-400"), 19.99]
    look(exact)
    assert history(run) == [["look", {"what": exact}, "succeeded", exact]]


def test_a_write_whose_result_cannot_be_kept_still_counts(run):
    loop = []
    loop.append(loop)
    results = [loop, "x" * (5 << 20), "not a number", 10**5000]
    for _ in range(len(results)):
        with pytest.raises(pawl.CallFailed) as raised:
            run.guard(lambda: results.pop(), tool="count")()
        assert (raised.value.outcome, raised.value.took_effect) == ("invalid", True)
    assert [call[2] for call in history(run)] == ["succeeded"] * 4


def test_lost_answers_repeat_no_call(remote, relay, pay, paid):
    run = remote.start("desk")
    relay.lose += ["propose", "report"]
    assert run.guard(pay)(5) == "paid"
    assert (relay.lose, paid, len(history(run))) == ([], [5], 1)


def test_a_report_settles_a_call_whose_hold_was_lost(run, remote, relay):
    @remote.run(run.id).guard
    def pay(cents):
        relay.cut()
        return waiting(run, "unknown").reason

    assert "went away" in pay(1)
    assert history(run)[0][2] == "succeeded"


def test_a_call_that_cannot_be_reported_is_unknown(run, remote, relay):
    with pytest.raises(pawl.OutcomeUnknown) as raised:
        remote.run(run.id).guard(lambda cents: relay.close(), tool="pay")(1)
    assert raised.value.call == waiting(run, "unknown").id


def test_nesting_is_an_error_and_no_deadlock(client, run, pay, paid):
    assert run.guard(lambda: client.start("desk").guard(pay)(1), tool="look")() == "paid"
    with pytest.raises(pawl.NestedCall, match="pay was called within look"):
        run.guard(lambda: run.guard(pay)(2), tool="look")()
    assert paid == [1]


def test_threads_take_turns(run):
    inside = []

    @run.guard
    def look(n):
        inside.append(n)
        assert [each.args for each in run.read().waiting] == [{"n": n}]
        return inside.pop()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(look, range(16))) == list(range(16))


def test_async_functions_and_one_that_gives_up_waiting(run):
    @run.guard
    async def pay(cents):
        return await asyncio.sleep(0, cents)

    async def main():
        assert await asyncio.gather(pay(1), pay(2), pay(3)) == [1, 2, 3]
        task = asyncio.create_task(pay(500))
        await asyncio.to_thread(waiting, run, "approval")
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert [each.kind for each in run.read().waiting] == ["listen"]

    assert inspect.iscoroutinefunction(pay)
    asyncio.run(main())
    assert sorted(call[3] for call in history(run) if call[2] != "failed") == [1, 2, 3]


def test_a_write_that_is_cancelled_midway_is_unknown(run):
    @run.guard
    async def pay(cents):
        asyncio.current_task().cancel()
        await asyncio.sleep(600)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(pay(1))
    assert waiting(run, "unknown").reason == "CancelledError"


def test_work_that_would_come_after_the_report_is_refused(run):
    with pytest.raises(TypeError, match="generator"):
        run.guard(lambda: (yield), tool="look")
    with pytest.raises(TypeError, match="coroutine"):
        run.guard(lambda: asyncio.sleep(0), tool="count")()
    with pytest.raises(TypeError, match="external"):
        run.call("count")
    assert [call[2] for call in history(run)] == ["failed", "failed"]


def test_the_tools_on_offer(run):
    tools = {tool.name: tool for tool in run.tools()}
    assert (tools["look"].description, tools["look"].effect, tools["look"].external) == ("Look it up.", "read", True)
    assert (tools["echo"].external, tools["echo"].args["type"]) == (False, "object")
    history(run)
    assert run.tools() == []
