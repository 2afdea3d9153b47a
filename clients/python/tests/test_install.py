"""Each client is installed from a git URL, and runs its examples outside the checkout.

pip fetches nothing: the build back end and the frameworks come from the tests' own environment.
"""

import os
import subprocess
import sys

import pytest
from frameworks.world import Server

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def check_example(said):
    order, paid, refused = said.splitlines()[-3:]
    assert "also refund order B-7777" in order
    assert paid.endswith("refunded A-1001")
    assert "not permitted: refund only an order that the customer has named" in refused


@pytest.fixture(scope="module")
def site(repository, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    url = f"git+{repository.as_uri()}#subdirectory=clients/python"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, url], check=True)
    assert (site / "pawl/py.typed").exists()
    return site


@pytest.mark.parametrize("example", ["openai_agents", "pydantic_ai", "langgraph"])
def test_python(site, repository, example, tmp_path):
    env = {**os.environ, "PYTHONPATH": str(site), "PAWL_STORE": str(tmp_path / "pawl.db")}
    command = [sys.executable, repository / f"clients/python/examples/{example}_support.py"]
    check_example(subprocess.check_output(command, cwd=tmp_path, env=env, text=True))


def test_typescript(typescript_project, repository, tmp_path):
    server = Server(tmp_path, repository / "clients/python/examples/support.yaml")
    try:
        env = {**os.environ, "PAWL_URL": server.url, "PAWL_TOKEN": server.tokens["app"]}
        said = subprocess.check_output(["node", "examples/support.js"], cwd=typescript_project, env=env, text=True)
    finally:
        server.close()
    check_example(said.replace("\n  ", " ").replace("\n}", " }"))
    installed = typescript_project / "node_modules/pawl-client"
    assert (installed / "clients/typescript/dist/ai.d.ts").exists()
    assert not (installed / "go.mod").exists()
