"""The async client's methods, over a wire that blocks."""

import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._async import AsyncRun, Operations
from ._base import BaseRun
from ._local import StrPath
from ._types import Event, JSONObject, Waiting
from ._wire import BlockingWire, finish

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[AsyncRun, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Run", P], T]:
    @functools.wraps(method)
    def block(run: "Run", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(method(AsyncRun(run._wire, run.id), *args, **kwargs))

    return block


class Run(BaseRun):
    """A run on the server. Get one from `Client.start` or `Client.run`."""

    read = _blocking(AsyncRun.read)
    wait = _blocking(AsyncRun.wait)
    approve = _blocking(AsyncRun.approve)
    reject = _blocking(AsyncRun.reject)
    resolve = _blocking(AsyncRun.resolve)
    signal = _blocking(AsyncRun.signal)
    cancel = _blocking(AsyncRun.cancel)
    tools = _blocking(AsyncRun.tools)
    call = _blocking(AsyncRun.call)
    transition = _blocking(AsyncRun.transition)

    def events(self, after: int = -1) -> Generator[Event, None, None]:
        """Give each record whose `seq` is above `after`, once and in order, until the run ends."""
        events = AsyncRun(self._wire, self.id).events(after)
        try:
            while True:
                yield finish(events.asend(None))
        except StopAsyncIteration:
            return
        finally:
            finish(events.aclose())


class Client(Operations):
    """A pawl server. It is safe for use by many threads."""

    _kind = BlockingWire

    def start(self, machine: str, input: Any = None, *, id: str | None = None, subject: str | None = None) -> Run:
        """Start a run of the machine with this name. The same `id` and input again give the same run."""
        return self.run(finish(self._start(machine, input, id, subject)))

    def upload(self, file: StrPath | bytes) -> JSONObject:
        """Store a PDF or an image, and give the reference to put in an input or a signal within 24 hours."""
        return finish(self._upload(file))

    def run(self, id: str) -> Run:
        """Give a run that exists. This makes no request."""
        return Run(self._wire, id)

    def approvals(self, machine: str | None = None) -> list[Waiting]:
        """List the calls, of every run, that wait for approval or are unknown."""
        return finish(self._approvals(machine))

    def close(self) -> None:
        """Close the connections, and stop a local server."""
        finish(self._close())

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
