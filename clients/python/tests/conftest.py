import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

import pawl

MACHINES = sorted((Path(__file__).parent / "machines").glob("*.yaml"))
ROOT = Path(__file__).parents[3]

# No framework may send traces anywhere, whatever the developer has set.
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "pawl.db"
    with pawl.Client.local(*MACHINES, store=store, approver="ann", roles=["finance"]) as client:
        yield client


@pytest.fixture
def run(client):
    return client.start("desk")


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository, outside the checkout, of the clients as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    litter = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "dist")
    shutil.copytree(ROOT / "clients", folder / "clients", ignore=litter)
    for name in ("package.json", ".gitignore", "go.mod"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *command], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def typescript_project(repository, tmp_path_factory):
    """A project that has installed the TypeScript client from a git URL, with its examples and tests built."""
    source, project = ROOT / "clients/typescript", tmp_path_factory.mktemp("project")
    modules = (source / "node_modules").resolve()
    if not (modules.is_dir() and shutil.which("npm")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("this needs Node, and `npm ci` in clients/typescript")
    (project / "package.json").write_text('{"type": "module"}')
    # npm fetches the compiler, which `npm ci` has left in its cache.
    npm = ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"]
    subprocess.run([*npm, f"git+{repository.as_uri()}"], cwd=project, check=True)
    for name in ("ai", "zod", "@ai-sdk"):
        (project / "node_modules" / name).symlink_to(modules / name)
    tsc = ["node", modules / "typescript/bin/tsc", "--project", source, "--noCheck", "--noResolve", "--noEmit", "false"]
    subprocess.run([*tsc, "--rootDir", source, "--outDir", project], check=True)
    return project


def history(run):
    """End a run, and give its result: for desk, [tool, args, status, result] for each of its calls."""
    run.signal("end")
    return run.wait().result


def until(holds):
    deadline = time.monotonic() + 60
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def waiting(run, kind):
    return until(lambda: [each for each in run.read().waiting if each.kind == kind])[0]


class Relay:
    """A line to the server. `lose` lists routes whose next answer it drops, and `cut` breaks every connection."""

    def __init__(self, url):
        self.lose, self._sockets = [], []
        self._port = int(url.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                doomed = threading.Event()
                for ends in ((near, far, doomed, True), (far, near, doomed, False)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink, doomed, asking):
        with source, suppress(OSError):
            while (data := source.recv(65536)) and (asking or not doomed.is_set()):
                if asking and self.lose and f"/{self.lose[0]} HTTP/1.1".encode() in data:
                    self.lose.pop(0)
                    doomed.set()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self, *more):
        for each in (*more, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut(self._listener)
        self._listener.close()


@pytest.fixture
def relay(client):
    relay = Relay(client.url)
    yield relay
    relay.close()


@pytest.fixture
def remote(client, relay):
    """A client with only a starter's token, whose line can be broken."""
    with pawl.Client(relay.url + "/", client._wire.server.token + "\r\n", retry_for=1) as remote:
        yield remote
