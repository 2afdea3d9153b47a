"""The client's methods. The blocking classes run these too."""

import math
import uuid
from collections.abc import AsyncGenerator, Mapping
from typing import Any, Literal
from urllib.parse import urlencode

import httpx

from . import _types
from ._base import BaseClient, BaseRun
from ._call import Call, Performer
from ._errors import RunFailed, Unreachable
from ._local import StrPath
from ._types import Event, JSONObject, Snapshot, Tool, Waiting
from ._values import argument, loads, plain
from ._wire import LONG_POLL, AsyncWire, Backoff, bearer

_ENDED = ("succeeded", "failed", "cancelled")
_MAX_FILE_BYTES = 32 << 20


def _read_start(file: StrPath) -> bytes:
    with open(file, "rb") as opened:
        return opened.read(_MAX_FILE_BYTES + 1)


class AsyncRun(BaseRun):
    """A run on the server. Get one from `AsyncClient.start` or `AsyncClient.run`."""

    async def read(self) -> Snapshot:
        """Say how the run stands now."""
        return _types.snapshot(await self._wire.json(self._path))

    async def wait(self, timeout: float | None = None) -> Snapshot:
        """Wait until the run has ended, or waits for something. Past `timeout` seconds, raise TimeoutError."""
        backoff = Backoff(self._wire, math.inf if timeout is None else timeout, first=0.002)
        while (snapshot := await self.read()).status == "running":
            if not await backoff.pause():
                raise TimeoutError(f"the run {self.id} is still running, in {snapshot.state}")
        return snapshot

    async def events(self, after: int = -1) -> AsyncGenerator[Event, None]:
        """Give each record whose `seq` is above `after`, once and in order, until the run ends."""
        wire = self._wire
        backoff = Backoff(wire, wire.server.retry_for)
        while True:
            response = await wire.open(f"{self._path}/events", stream=True, headers={"Last-Event-ID": str(after)})
            try:
                if response.status_code == 204:
                    return
                rest = b""
                async for chunk in wire.chunks(response):
                    # Not httpx's lines, which also end at separators that JSON may hold.
                    *lines, rest = (rest + chunk).split(b"\n")
                    for line in lines:
                        if line.startswith((b":", b"data:")):
                            backoff = Backoff(wire, wire.server.retry_for)
                        if line.startswith(b"data:"):
                            event = _types.event(loads(line.removeprefix(b"data:")))
                            after = event.seq
                            yield event
                            if event.status in _ENDED:
                                return
            except httpx.RequestError:
                pass  # it is taken up again after the last whole event
            finally:
                await wire.release(response)
            if not await backoff.pause():
                raise Unreachable(f"the events of the run {self.id} keep breaking off")

    async def _decide(self, route: str, token: str, *, repeatable: bool = False, **body: Any) -> Snapshot:
        path = f"{self._path}/{route}"
        answer = await self._wire.json(path, plain(body), repeatable=repeatable, headers=bearer(token))
        return _types.snapshot(answer)

    async def approve(
        self,
        id: str | None = None,
        *,
        args: Mapping[str, Any] | None = None,
        note: str = "",
        signature: str | None = None,
    ) -> Snapshot:
        """Approve the request `id`, or the only one. `args` corrects the call, and holds its whole arguments."""
        return await self._decide("approve", self._wire.server.judge, id=id, args=args, note=note, signature=signature)

    async def reject(self, id: str | None = None, *, note: str = "") -> Snapshot:
        """Reject the request `id`, or the only one."""
        return await self._decide("reject", self._wire.server.judge, id=id, note=note)

    async def resolve(
        self,
        id: str | None = None,
        *,
        outcome: Literal["succeeded", "failed"],
        result: Any = None,
        attempt: int | None = None,
        note: str = "",
        signature: str | None = None,
    ) -> Snapshot:
        """Say whether the unknown call `id`, or the only one, took effect. With `attempt`, no other is settled."""
        judge = self._wire.server.judge
        return await self._decide(
            "resolve", judge, id=id, outcome=outcome, result=result, attempt=attempt, note=note, signature=signature
        )

    async def signal(self, name: str, payload: Any = None, *, id: str | None = None) -> Snapshot:
        """Send a signal that the machine declares. With no payload, it is `{}`. Signals with one `id` count once."""
        token, id = self._wire.server.token, id or uuid.uuid4().hex
        return await self._decide("signal", token, repeatable=True, id=id, name=name, payload=payload)

    async def cancel(self, *, note: str = "") -> Snapshot:
        """Have the run start nothing new, and end once its writes have settled."""
        return await self._decide("cancel", self._wire.server.token, note=note)

    async def tools(self) -> list[Tool]:
        """List the tools that the run's state offers."""
        offer = await self._wire.json(f"{self._path}/tools?wait={LONG_POLL}")
        return [_types.tool(each) for each in offer["tools"]]

    async def call(self, tool: str, args: Mapping[str, Any] | None = None, *, wait: float | None = None) -> Any:
        """Have pawl perform one of the machine's own tools, and give its result or raise a `CallError`."""

        def prepare(_: JSONObject) -> Performer:
            raise TypeError(f"{tool} is external, so pawl can't perform it; guard a function instead")

        return await Call(self._wire, self._path, tool, argument(args or {}), wait).make(prepare)

    async def transition(self, name: str, args: Mapping[str, Any] | None = None, *, wait: float | None = None) -> str:
        """Propose a step of your own loop, and give the state that the run is then in, or raise `Refused`.

        A transition is a call of an external tool that does nothing, on which the state's `next` routes.
        If the run fails instead of reaching a state, or is cancelled, this raises `RunFailed`.
        """

        async def nothing() -> None:
            return None

        call = Call(self._wire, self._path, name, argument(args or {}), wait)
        await call.make(lambda _: nothing)
        state, ended = str(call.answer["state"]), call.answer.get("ended", {})
        if "cause" in ended or ended.get("status") == "cancelled":
            why = ended.get("error") or ended.get("cause") or ended["status"]
            raise RunFailed(f"after {name}, the run stopped in {state}: {why}", state, ended.get("cause"))
        return state


class Operations(BaseClient):
    """A client's methods, but for the type of run that they give."""

    async def _start(self, machine: str, input: Any, id: str | None, subject: str | None) -> str:
        # With an id, the request is safe to repeat.
        body = {"machine": machine, "id": id or uuid.uuid4().hex, "input": plain(input), "subject": subject}
        return str((await self._wire.json("runs", body))["run"])

    async def _upload(self, file: StrPath | bytes) -> JSONObject:
        if not isinstance(file, bytes):
            file = _read_start(file)
        # The server would refuse it unread, which a client that is still sending takes for a lost connection.
        if len(file) > _MAX_FILE_BYTES:
            raise ValueError("the file is larger than the limit of 32 MiB")
        return await self._wire.json("files", file, headers={"Content-Type": "application/octet-stream"})

    async def _approvals(self, machine: str | None) -> list[Waiting]:
        found: list[Waiting] = []
        query = {"machine": machine} if machine else {}
        while True:
            page = await self._wire.json("approvals?" + urlencode(query))
            found += map(_types.waiting, page["approvals"])
            if "next" not in page:
                return found
            query["cursor"] = page["next"]

    async def _close(self) -> None:
        await self._wire.close()
        if child := self._wire.server.child:
            child.stop()
            while not child.stopped():
                await self._wire.sleep(0.01)


class AsyncClient(Operations):
    """A pawl server, for use on one asyncio event loop."""

    _kind = AsyncWire

    async def start(
        self, machine: str, input: Any = None, *, id: str | None = None, subject: str | None = None
    ) -> AsyncRun:
        """Start a run of the machine with this name. The same `id` and input again give the same run."""
        return self.run(await self._start(machine, input, id, subject))

    async def upload(self, file: StrPath | bytes) -> JSONObject:
        """Store a PDF or an image, and give the reference to put in an input or a signal within 24 hours."""
        return await self._upload(file)

    def run(self, id: str) -> AsyncRun:
        """Give a run that exists. This makes no request."""
        return AsyncRun(self._wire, id)

    async def approvals(self, machine: str | None = None) -> list[Waiting]:
        """List the calls, of every run, that wait for approval or are unknown."""
        return await self._approvals(machine)

    async def close(self) -> None:
        """Close the connections, and stop a local server."""
        await self._close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
