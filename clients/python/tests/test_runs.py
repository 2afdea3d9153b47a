import asyncio
import hashlib
import inspect
import pickle

import pytest
from conftest import MACHINES, history

import pawl
from pawl import _types

BIG = 9007199254740993


def test_a_run_is_started_approved_and_followed(client):
    order = {"cents": BIG, "memo": "a\u2028b\x85c\x00"}
    run = client.start("order", order, id="o:1@x")
    assert client.start("order", order, id=run.id).id == "o:1@x"
    (request,) = run.wait().waiting
    assert (request.kind, request.tool, request.args, request.rules) == ("approval", "pay", order, ("large",))
    assert request in client.approvals("order")

    events = run.events()
    seen = [next(events)]
    run.approve(request.id, note="checked\u2028twice")
    seen += events
    assert [event.seq for event in seen] == list(range(len(seen)))
    assert any("approved by ann" in line for event in seen for line in event.lines)
    assert seen[-1].status == "succeeded"
    assert seen[-1].at.tzinfo
    assert list(run.events(after=seen[-1].seq)) == []
    assert (run.read().result, run.read().path) == (order, ("pay", "done"))


def test_a_file_is_uploaded_from_a_path_or_from_bytes(client, tmp_path):
    content = b"%PDF-1.7\n\x00\xff"
    (tmp_path / "a.pdf").write_bytes(content)
    reference = {"digest": hashlib.sha256(content).hexdigest(), "media_type": "application/pdf", "size": len(content)}
    assert client.upload(tmp_path / "a.pdf") == client.upload(content) == reference
    with pytest.raises(pawl.RequestError, match="must be a PDF"):
        client.upload(b"plain text")
    with pytest.raises(ValueError, match="32 MiB"):
        client.upload(content + bytes(32 << 20))


def test_rejecting_and_cancelling(client):
    rejected, cancelled = (client.start("order", {"cents": 500}) for _ in range(2))
    rejected.wait()
    rejected.reject()
    cancelled.cancel()
    assert (rejected.wait().status, rejected.read().cause) == ("failed", "denied")
    assert cancelled.wait().status == "cancelled"


def test_approvals_are_read_past_the_first_page(client):
    runs = [client.start("order", {"cents": 500}) for _ in range(52)]
    asked = {run.wait().waiting[0].id for run in runs}
    assert asked <= {each.id for each in client.approvals()}


def test_errors_are_typed(client, remote):
    own, stranger = remote.start("order", {"cents": 500}), pawl.Client(client.url, "wrong")
    for status, cause, attempt in [
        (404, "did you mean", lambda: client.start("ordre")),
        (422, "cents", lambda: client.start("order", {"cents": "1"})),
        (404, "not found", client.run("a/../b?c").read),
        (403, "approver", own.approve),
        (401, "token", stranger.run(own.id).read),
    ]:
        with pytest.raises(pawl.RequestError, match=cause) as raised:
            attempt()
        assert pickle.loads(pickle.dumps(raised.value)).status == status
    stranger.close()


def test_fields_from_a_later_server_are_ignored(client, run):
    data = pawl._wire.finish(client._wire.json(f"runs/{run.id}"))
    data["new"] = data["waiting"][0]["new"] = 1
    assert _types.snapshot(data) == run.read()


def test_events_go_on_after_a_break(run, remote, relay):
    events = remote.run(run.id).events()
    seen = [next(events)]
    relay.cut()
    history(run)
    assert [*seen, *events] == list(run.events())


def test_only_what_is_safe_is_sent_again(client, remote, relay):
    relay.lose += ["runs", "signal"]
    run = remote.start("desk")
    run.signal("user", "hello")
    for _ in range(2):
        run.signal("user", "again", id="event-1")
    history(run)
    assert sum(event.kinds[0] == "signal" for event in run.events()) == 3
    relay.lose += ["cancel"]
    with pytest.raises(pawl.Unreachable):
        remote.start("desk").cancel()
    assert relay.lose == []


def test_the_async_client(tmp_path):
    async def main():
        async with pawl.AsyncClient.local(*MACHINES, store=tmp_path / "pawl.db") as client:
            run = await client.start("order", {"cents": 500})
            assert list((await run.wait()).waiting) == await client.approvals()
            await run.approve()
            assert [event.status async for event in run.events()][-1] == "succeeded"

            run = await client.start("desk")
            assert run.guard(lambda: 1, tool="count")() == 1
            assert await run.call("echo", {"n": BIG}) == {"n": BIG}

    asyncio.run(main())


@pytest.mark.parametrize(("blocking", "awaited"), [(pawl.Client, pawl.AsyncClient), (pawl.Run, pawl.AsyncRun)])
def test_both_halves_have_the_same_methods(blocking, awaited):
    def methods(kind):
        found = inspect.getmembers(kind, inspect.isroutine)
        return {name: (inspect.signature(each).parameters, each.__doc__) for name, each in found if name[0] != "_"}

    assert methods(blocking) == methods(awaited)


def test_a_transition_that_fails_the_run_raises(client):
    run = client.start("loop")
    assert run.transition("submit") == "review"
    with pytest.raises(pawl.RunFailed, match="draft allows 1 visit") as raised:
        run.transition("revise")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.state, error.cause) == ("review", run.read().cause)


def test_a_transition_may_lead_to_an_end_that_is_a_failure(client):
    run = client.start("loop")
    run.transition("submit")
    assert run.transition("drop") == "dropped"
