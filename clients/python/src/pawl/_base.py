"""What the blocking and the async classes have in common."""

import ssl
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar, TypeVar, overload
from urllib.parse import quote

import httpx

from ._call import Exceptions
from ._guard import guarded
from ._local import Child, StrPath
from ._types import JSONObject
from ._wire import AsyncWire, BlockingWire, Server, Wire

C = TypeVar("C", bound="BaseClient")
F = TypeVar("F", bound=Callable[..., Any])


class BaseClient:
    _kind: ClassVar[type[BlockingWire | AsyncWire]]
    _wire: Wire

    def __init__(self, url: str, token: str, *, retry_for: float = 30, tls: ssl.SSLContext | None = None) -> None:
        """Use the server at `url`. While it is away or busy, requests are retried for `retry_for` seconds."""
        token = token.lstrip("\ufeff").strip()  # as read from a file
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("url is such as http://127.0.0.1:8470")
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("token is one that `pawl token create` printed")
        url = url.rstrip("/").removesuffix("/api/v1")
        tls = tls or httpx.create_ssl_context()
        self._wire = self._kind(Server(url, token, token, retry_for, tls))

    @classmethod
    def local(
        cls: type[C],
        *machines: StrPath,
        store: StrPath | None = None,
        binary: StrPath | None = None,
        model: str | None = None,
        approver: str | None = None,
        roles: Sequence[str] = (),
    ) -> C:
        """Start a `pawl serve` of these files on loopback, which ends with the client or with this process.

        Runs are started as `python`. They are approved, rejected and resolved as `approver`, by
        default the system's user, who has `roles` for rules that ask for one.
        """
        client = cls.__new__(cls)
        child = Child(machines, store, binary, model, approver, roles)
        unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        client._wire = cls._kind(Server(child.url, child.token, child.judge, 1, unused, child))
        return client

    @property
    def url(self) -> str:
        """Where the server is."""
        return self._wire.server.url


class BaseRun:
    def __init__(self, wire: Wire, id: str) -> None:
        self._wire, self._id, self._path = wire, id, "runs/" + quote(id, safe="")
        # What an adapter has learnt of its tools, which another needs even while the server is down.
        self._offer: JSONObject = {}

    @property
    def id(self) -> str:
        """The run's id."""
        return self._id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._id}>"

    @overload
    def guard(
        self,
        function: F,
        /,
        *,
        tool: str | None = None,
        wait: float | None = None,
        did_nothing: Exceptions = (),
        ignore: Collection[str] = (),
    ) -> F: ...

    @overload
    def guard(
        self,
        /,
        *,
        tool: str | None = None,
        wait: float | None = None,
        did_nothing: Exceptions = (),
        ignore: Collection[str] = (),
    ) -> Callable[[F], F]: ...

    def guard(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        tool: str | None = None,
        wait: float | None = None,
        did_nothing: Exceptions = (),
        ignore: Collection[str] = (),
    ) -> Any:
        """Decorate a function, sync or async, so that it runs only when this run's gate lets it.

        `tool` is its name in the machine, by default its own. `wait` is the most seconds to wait for
        a person or a turn. An exception leaves a write unknown, unless its class is in `did_nothing`.
        Parameters in `ignore` are passed to the function, and not shown to the gate.

        The guarded function raises a `CallError` if the call does not succeed, or else its own exception.
        """

        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            return guarded(self._wire, self._path, function, tool, wait, did_nothing, ignore)

        return decorate if function is None else decorate(function)
