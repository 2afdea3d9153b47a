"""These fetch nothing: the build back end and httpx come from the tests' own environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import MACHINES

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
USE = """
import sys, pawl
with pawl.Client.local(*sys.argv[1:], store="pawl.db") as client:
    print(pawl.__file__, client.start("order", {"cents": 1}).wait().status)
"""


def wheel(checkout):
    subprocess.run([*PIP, "wheel", *OFFLINE, "./clients/python"], cwd=checkout, check=True)
    (built,) = checkout.glob("pawl_client-*-py3-none-any.whl")
    return built


def git_url(checkout):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *command], cwd=checkout, check=True)
    return f"git+{checkout.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_works(source, tmp_path):
    checkout, site = tmp_path / "checkout", tmp_path / "site"
    litter = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(Path(__file__).parent.parent, checkout / "clients/python", ignore=litter)
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source(checkout)], check=True)
    env = {**os.environ, "PYTHONPATH": str(site)}
    said = subprocess.check_output([sys.executable, "-c", USE, *MACHINES], cwd=tmp_path, env=env, text=True)
    assert said == f"{site / 'pawl/__init__.py'} succeeded\n"
    assert (site / "pawl/py.typed").exists()
