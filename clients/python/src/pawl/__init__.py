"""Start and approve pawl runs, and put your own agent's tools behind pawl's gate."""

from ._async import AsyncClient, AsyncRun
from ._errors import (
    CallError,
    CallFailed,
    NestedCall,
    OutcomeUnknown,
    PawlError,
    Pending,
    Refused,
    RequestError,
    RunFailed,
    Unreachable,
)
from ._sync import Client, Run
from ._types import Event, Snapshot, Tool, Waiting

__all__ = [
    "AsyncClient",
    "AsyncRun",
    "CallError",
    "CallFailed",
    "Client",
    "Event",
    "NestedCall",
    "OutcomeUnknown",
    "PawlError",
    "Pending",
    "Refused",
    "RequestError",
    "Run",
    "RunFailed",
    "Snapshot",
    "Tool",
    "Unreachable",
    "Waiting",
]
