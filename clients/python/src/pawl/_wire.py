"""Requests, and when it is safe to repeat them.

The client is written once, as coroutines over a `Wire`. A `BlockingWire` never suspends one, so
`finish` runs it to its end with no event loop.
"""

import asyncio
import os
import random
import ssl
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
import httpx

from ._errors import RequestError, Unreachable
from ._local import Child
from ._types import JSONObject
from ._values import dumps, loads

T = TypeVar("T")

# The longest that the server is asked to hold an answer back, in seconds.
LONG_POLL = 20
_TIMEOUT = httpx.Timeout(2 * LONG_POLL, connect=10)
# A bound would let calls that wait starve the report that they wait for.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_connections: "weakref.WeakSet[Any]" = weakref.WeakSet()


@dataclass(frozen=True)
class Server:
    """Where requests go. `judge` is the token for approving, rejecting and resolving."""

    url: str
    token: str = field(repr=False)
    judge: str = field(repr=False)
    retry_for: float
    tls: ssl.SSLContext
    child: Child | None = None


class Backoff:
    """Pauses that grow, for some seconds from the first."""

    def __init__(self, wire: "Wire", seconds: float, first: float = 0.02) -> None:
        self._wire, self._seconds, self._pause = wire, seconds, first
        self._deadline: float | None = None

    async def pause(self) -> bool:
        """Pause, or give False if the time is up."""
        self._deadline = self._deadline or time.monotonic() + self._seconds
        left = self._deadline - time.monotonic()
        if left <= 0:
            return False
        await self._wire.sleep(min(left, self._pause * random.uniform(0.5, 1)))
        self._pause = min(2 * self._pause, 1)
        return True


class Wire(ABC):
    """The connections to one server."""

    _http: httpx.Client | httpx.AsyncClient

    def __init__(self, server: Server) -> None:
        self.server = server

    def _options(self) -> dict[str, Any]:
        server = self.server
        return {"timeout": _TIMEOUT, "limits": _LIMITS, "verify": server.tls, "trust_env": not server.child}

    @abstractmethod
    async def _send(self, request: httpx.Request, stream: bool) -> httpx.Response: ...

    @abstractmethod
    def chunks(self, response: httpx.Response) -> AsyncIterator[bytes]: ...

    @abstractmethod
    async def release(self, response: httpx.Response) -> None: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    def shielded(self) -> AbstractContextManager[object]:
        """Let a cancelled task finish a request. A framework that uses anyio cancels it again at every await."""
        return nullcontext()

    async def open(
        self,
        path: str,
        body: JSONObject | bytes | None = None,
        *,
        repeatable: bool = True,
        patient: bool = True,
        stream: bool = False,
        headers: dict[str, str] | None = None,
    ) -> httpx.Response:
        """GET a path, or POST bytes, or an object without its Nones.

        Unless the request is `repeatable`, it is sent again only when it can't have been acted on.
        """
        content = body if isinstance(body, bytes) else None
        if isinstance(body, dict):
            fields = {name: value for name, value in body.items() if value is not None}
            content = dumps(fields).encode()
        request = self._http.build_request(
            "GET" if body is None else "POST",
            f"{self.server.url}/api/v1/{path}",
            content=content,
            headers={"Content-Type": "application/json", **bearer(self.server.token), **(headers or {})},
        )
        backoff = Backoff(self, self.server.retry_for if patient else 0)
        while True:
            try:
                response = await self._send(request, stream)
                if connection := response.extensions.get("network_stream"):
                    _connections.add(connection)
                if response.is_success:
                    return response
                problem = _problem(response, b"".join([chunk async for chunk in self.chunks(response)]))
            except httpx.RequestError as error:
                if not ((repeatable or isinstance(error, _NEVER_SENT)) and await backoff.pause()):
                    raise Unreachable(f"no answer from pawl at {self.server.url}: {error!r}") from error
            else:
                passing = problem.status == 429 or (repeatable and problem.status >= 500)
                if not (passing and await backoff.pause()):
                    raise problem

    async def json(self, path: str, body: JSONObject | bytes | None = None, **options: Any) -> JSONObject:
        response = await self.open(path, body, **options)
        if (data := _object(response.content)) is None:
            raise Unreachable(f"what answers at {self.server.url} is not pawl: it gave no JSON object")
        return data

    @asynccontextmanager
    async def as_a(self, kind: "type[BlockingWire | AsyncWire]") -> AsyncGenerator["Wire", None]:
        """Give this wire if it is of that kind, and otherwise one that is, for a while."""
        wire = self if isinstance(self, kind) else kind(self.server)
        try:
            yield wire
        finally:
            if wire is not self:
                await wire.close()


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def _object(content: bytes) -> JSONObject | None:
    try:
        data = loads(content)
    except ValueError:
        return None
    return data if isinstance(data, dict) else None


def _problem(response: httpx.Response, content: bytes) -> RequestError:
    detail = (_object(content) or {}).get("detail", f"HTTP {response.status_code} {response.reason_phrase}")
    return RequestError(str(detail), response.status_code)


class BlockingWire(Wire):
    _http: httpx.Client

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._http = httpx.Client(**self._options())

    async def _send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        return self._http.send(request, stream=stream)

    async def chunks(self, response: httpx.Response) -> AsyncIterator[bytes]:
        for chunk in response.iter_bytes():
            yield chunk

    async def release(self, response: httpx.Response) -> None:
        response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def close(self) -> None:
        self._http.close()


class AsyncWire(Wire):
    _http: httpx.AsyncClient

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._http = httpx.AsyncClient(**self._options())

    async def _send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        return await self._http.send(request, stream=stream)

    def chunks(self, response: httpx.Response) -> AsyncIterator[bytes]:
        return response.aiter_bytes()

    async def release(self, response: httpx.Response) -> None:
        await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        await self._http.aclose()

    def shielded(self) -> AbstractContextManager[object]:
        return anyio.CancelScope(shield=True)


def _disown() -> None:
    """Keep a fork of this process from sharing a connection, and so from hiding its death."""
    for connection in _connections:
        with suppress(AttributeError, OSError), open(os.devnull) as nothing:  # it may have closed
            os.dup2(nothing.fileno(), connection.get_extra_info("socket").fileno(), inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that awaits nothing but a `BlockingWire`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    coroutine.close()
    raise AssertionError("a blocking call was suspended")
