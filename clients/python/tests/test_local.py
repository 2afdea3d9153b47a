import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import MACHINES, until

import pawl

# The fork outlives the agent, and must keep neither its server nor its hold alive.
AGENT = """
import os, sys, pawl
run = (client := pawl.Client.local(*sys.argv[1:])).start("desk", id="r")

@run.guard
def pay(cents):
    if os.fork():
        print(client.url, flush=True)
    sys.stdin.read()
    os._exit(0)

pay(1)
"""


def listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0


def test_a_killed_agent_leaves_unknown_and_no_server(tmp_path):
    store = tmp_path / "pawl.db"
    env = {**os.environ, "PYTHONPATH": str(Path(pawl.__file__).parent.parent), "PAWL_STORE": str(store)}
    command = [sys.executable, "-W", "ignore", "-c", AGENT, *MACHINES]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        url = agent.stdout.readline().strip()
        assert listening(url)
        agent.send_signal(signal.SIGKILL)
        until(lambda: not listening(url))

        def waits():
            shown = subprocess.run([os.environ.get("PAWL_BIN", "pawl"), "show", "r", "--json"], env=env, stdout=-1)
            return [each["kind"] for each in json.loads(shown.stdout)["waiting"]]

        until(lambda: "unknown" in waits())

    with pawl.Client.local(*MACHINES, store=store) as client:
        run = client.start("desk", id="r")
        run.resolve(outcome="failed")
        assert run.guard(lambda cents: "paid", tool="pay")(1) == "paid"
    assert not listening(client.url)


def test_a_server_that_cannot_start_says_why(tmp_path):
    (tmp_path / "bad.yaml").write_text("pawl: 1\nnmae: bad\n")
    with pytest.raises(pawl.Unreachable, match=r"bad\.yaml:2:1"):
        pawl.Client.local(tmp_path / "bad.yaml", store=tmp_path / "pawl.db")
    with pytest.raises(pawl.Unreachable, match="PAWL_BIN"):
        pawl.Client.local(*MACHINES, binary=tmp_path / "none")
    with pytest.raises(pawl.Unreachable, match="letters"):
        pawl.Client.local(*MACHINES, store=tmp_path / "pawl.db", approver="two words")


def test_its_tokens_end_with_it(client, tmp_path):
    with pawl.Client.local(*MACHINES, store=tmp_path / "pawl.db") as first:
        token = first._wire.server.token
    with (
        pawl.Client.local(*MACHINES, store=tmp_path / "pawl.db") as second,
        pawl.Client(second.url, token) as stale,
        pytest.raises(pawl.RequestError, match="token"),
    ):
        stale.start("desk")
