"""Whether anybody still waits for this thread.

Frameworks run a blocking tool on a pool's thread, which goes on after the agent is cancelled. Neither
asyncio nor `concurrent.futures` tells the thread so. The only sign is the future that the event loop
awaits, which can be found from the frame in which the pool called the function.
"""

import asyncio
import inspect
from typing import Any

_POOLS = ("concurrent.futures.thread", "anyio._backends._asyncio")


def pool_future() -> Any:
    """Give the future for the function that this thread runs for a pool, or None."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "run" and frame.f_globals.get("__name__") in _POOLS:
            names = frame.f_locals
            if future := names.get("future") or getattr(names.get("self"), "future", None):
                return future
        frame = frame.f_back
    return None


def abandoned(future: Any) -> bool:
    """Say whether an event loop awaited a pool's future, and has been cancelled."""
    # asyncio.wrap_future keeps a future of its own in the closure of a callback.
    callbacks = getattr(future, "_done_callbacks", ())
    cells = (cell.cell_contents for callback in callbacks for cell in getattr(callback, "__closure__", None) or ())
    return any(asyncio.isfuture(each) and each.cancelled() for each in (future, *cells))
