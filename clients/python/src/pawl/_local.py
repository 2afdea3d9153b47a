"""A `pawl serve` that belongs to this process."""

import getpass
import json
import logging
import os
import re
import shutil
import subprocess
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from typing import IO

from ._errors import Unreachable

StrPath = str | os.PathLike[str]

# The name under which runs are started. It is the same each time, so that a later process can take one up.
STARTER = "python"

_log = logging.getLogger("pawl")
_children: "weakref.WeakSet[Child]" = weakref.WeakSet()


class Child:
    """It stops when its standard input closes, as the system sees to however this process ends."""

    def __init__(
        self,
        machines: Sequence[StrPath],
        store: StrPath | None,
        binary: StrPath | None,
        model: str | None,
        approver: str | None,
        roles: Sequence[str],
    ) -> None:
        approver = approver or _user()
        if not machines:
            raise ValueError("name at least one machine file")
        if approver.lower() == STARTER:
            raise ValueError(f"runs are started as {STARTER}, so give the approver another name")
        if isinstance(roles, str):
            roles = [roles]
        command = [_find(binary), "serve", "--json", "--until-eof", "--listen=127.0.0.1:0", "--rate=0"]
        command += ["--log-level=warn", f"--lend={STARTER}=starter,viewer"]
        command += [f"--lend={approver}={','.join(['approver', *roles])}"]
        command += [f"--model={model}"] if model else []
        self._process = subprocess.Popen(
            [*command, "--", *(os.fspath(machine) for machine in machines)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # A store's URL may hold a password, which a command line would show.
            env={**os.environ, "PAWL_STORE": os.fspath(store)} if store else None,
            start_new_session=True,  # Ctrl-C is for Python, which may still have a call to report
        )
        assert self._process.stdin
        assert self._process.stdout
        self._lifeline = self._process.stdin
        weakref.finalize(self, self._lifeline.close).atexit = False
        _children.add(self)
        said: deque[str] = deque(maxlen=40)
        relay = threading.Thread(target=_relay, args=(self._process.stderr, said), daemon=True)
        relay.start()
        with self._process.stdout as stdout:
            announced = stdout.readline()
        try:
            about = json.loads(announced)
            self.url: str = about["url"]
            self.token: str = about["tokens"][STARTER]
            self.judge: str = about["tokens"][approver]
        except (ValueError, KeyError, TypeError):
            self.stop()
            relay.join(5)
            self._process.kill()
            self._process.wait()
            raise Unreachable("\n".join(["pawl serve did not start:", *said])) from None

    def stop(self) -> None:
        """Have it stop, once it has recorded what is in flight."""
        self._lifeline.close()

    def stopped(self) -> bool:
        return self._process.poll() is not None


def _find(binary: StrPath | None) -> str:
    name = os.fspath(binary or os.environ.get("PAWL_BIN") or "pawl")
    if found := shutil.which(name):
        return found
    raise Unreachable(f"there is no program {name!r}: put pawl on PATH, set PAWL_BIN, or pass binary=")


def _user() -> str:
    try:
        name = re.sub(r"[^A-Za-z0-9._@+-]", "", getpass.getuser()).lstrip("._@+-")[:64]
    except (KeyError, OSError):  # a container's user may have no name
        name = ""
    return name if name.lower() not in ("", STARTER) else "user"


def _relay(log: IO[bytes], said: deque[str]) -> None:
    with log:
        for line in log:
            said.append(line.decode(errors="replace").rstrip())
            _log.warning("pawl serve: %s", said[-1])


def _disown() -> None:
    """Keep a fork of this process from holding a server open."""
    for child in _children:
        child.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
