import re
from pathlib import Path

import orders
import pytest
from langchain_core.tools import tool

import pawl

DOCS = Path(__file__).parents[3] / "docs" / "guides"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PAWL_STORE", raising=False)


def test_a_framework_sees_the_same_tool(run):
    guarded, bare = tool(run.guard(orders.refund)), tool(orders.refund)
    assert (guarded.name, guarded.description, guarded.args) == (bare.name, bare.description, bare.args)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_manuals_programs_print_what_it_says(capsys):
    Path("support.yaml").write_text(blocks("guard.md", "yaml")[0])
    Path("article.yaml").write_text(blocks("python.md", "yaml")[0])
    programs = blocks("python.md", "python")
    assert len(programs) == 3
    for program in programs:
        exec(program, {"pawl": pawl})
        assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)


def test_no_signal_moves_the_manuals_supervisor():
    Path("article.yaml").write_text(blocks("python.md", "yaml")[0] + "signals: {user: {type: string}}\n")
    with pawl.Client.local("article.yaml") as client:
        run = client.start("article")
        for state, step in [("drafting", "submit"), ("review", "publish")]:
            run.signal("user", "hi")
            assert run.wait().state == state
            run.transition(step, {"words": 450})
        assert run.wait().status == "succeeded"
