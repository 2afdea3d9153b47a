"""Whether anybody still waits for this thread.

Frameworks run a blocking tool on a pool's thread, which goes on after the agent is cancelled. Neither
asyncio nor `concurrent.futures` tells the thread so. The only sign is the future that the event loop
awaits, which can be found from the frame in which the pool called the function.
"""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_POOLS = ("concurrent.futures.thread", "anyio._backends._asyncio")

# Says whether whoever waits for a blocking call has given up.
Watch = Callable[[], bool]


def watch_this_thread() -> Watch | None:
    """Watch the function that this thread runs for a pool, if it does."""
    future = _pool_future(inspect.currentframe())
    return (lambda: _abandoned(future)) if future else None


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def has_given_up(top: FrameType) -> bool:
    """Say whether a thread was cancelled, or is waiting for its helpers to end after Ctrl-C."""
    exits = (frame for frame in stack(top) if frame.f_code.co_name == "__exit__")
    interrupted = any(isinstance(each, KeyboardInterrupt) for frame in exits for each in frame.f_locals.values())
    return interrupted or _abandoned(_pool_future(top))


def _pool_future(top: FrameType | None) -> Any:
    for frame in stack(top):
        if frame.f_code.co_name == "run" and frame.f_globals.get("__name__") in _POOLS:
            names = frame.f_locals
            if future := names.get("future") or getattr(names.get("self"), "future", None):
                return future
    return None


def _abandoned(future: Any) -> bool:
    """Say whether an event loop awaited a pool's future, and has been cancelled."""
    # asyncio.wrap_future keeps a future of its own in the closure of a callback.
    callbacks = getattr(future, "_done_callbacks", ())
    cells = (cell.cell_contents for callback in callbacks for cell in getattr(callback, "__closure__", None) or ())
    return any(asyncio.isfuture(each) and each.cancelled() for each in (future, *cells))
