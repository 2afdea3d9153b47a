import os
import subprocess


def test_what_is_particular_to_typescript(typescript_project, server):
    env = {
        **os.environ,
        "PAWL_URL": server.url,
        "PAWL_TOKEN": server.tokens["app"],
        "PAWL_APPROVER": server.tokens["ann"],
    }
    subprocess.run(["node", "test/ai.test.js"], cwd=typescript_project, env=env, check=True, timeout=120)
