"""What the server says. Fields that a later server adds are ignored."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

JSONObject = dict[str, Any]


def _time(text: str) -> datetime:
    # Python 3.10 reads neither a Z nor a fraction of any length.
    text = re.sub(r"\.(\d+)", lambda found: "." + found[1].ljust(6, "0")[:6], text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


@dataclass(frozen=True, kw_only=True)
class Waiting:
    """One thing that a run waits for: an `approval`, `unknown`, `signal`, `timer`, `listen` or `blocked`."""

    run: str
    id: str
    kind: str
    tool: str | None
    args: dict[str, Any]
    reason: str | None
    attempt: int | None
    rules: tuple[str, ...]
    digest: str | None
    until: datetime | None


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """How a run stood: `running`, `waiting`, `succeeded`, `failed` or `cancelled`."""

    run: str
    machine: str
    status: str
    state: str
    path: tuple[str, ...]
    result: Any
    cause: str | None
    error: str | None
    waiting: tuple[Waiting, ...]


@dataclass(frozen=True, kw_only=True)
class Event:
    """One record of a run. `lines` tell it to people, in words that may change."""

    seq: int
    at: datetime
    kinds: tuple[str, ...]
    status: str
    state: str
    lines: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool that a run offers. `args` is the JSON Schema of its arguments."""

    name: str
    description: str
    args: dict[str, Any]
    effect: str
    external: bool


def waiting(data: JSONObject, run: str = "") -> Waiting:
    return Waiting(
        run=data.get("run", run),
        id=data["id"],
        kind=data["kind"],
        tool=data["tool"] or None,
        args=data["args"],
        reason=data.get("reason"),
        attempt=data.get("attempt"),
        rules=tuple(need["rule"] for need in data.get("needs", ())),
        digest=data.get("digest"),
        until=_time(data["until"]) if "until" in data else None,
    )


def snapshot(data: JSONObject) -> Snapshot:
    return Snapshot(
        **{name: data[name] for name in ("run", "machine", "status", "state", "result", "cause")},
        path=tuple(data["path"]),
        error=data.get("error"),
        waiting=tuple(waiting(each, data["run"]) for each in data["waiting"]),
    )


def event(data: JSONObject) -> Event:
    return Event(
        **{name: data[name] for name in ("seq", "status", "state")},
        at=_time(data["at"]),
        kinds=tuple(data["kinds"]),
        lines=tuple(line["text"] for line in data["lines"]),
    )


def tool(data: JSONObject) -> Tool:
    return Tool(**{name: data[name] for name in ("name", "description", "args", "effect", "external")})
