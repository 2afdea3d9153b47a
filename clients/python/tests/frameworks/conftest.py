import pytest

import pawl

from . import drivers
from .world import Server, World


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("shop"))
    yield server
    server.close()


@pytest.fixture
def server(request, tmp_path):
    if "stops_the_server" not in request.keywords:
        yield request.getfixturevalue("shared_server")
        return
    server = Server(tmp_path)
    yield server
    server.close()


@pytest.fixture
def world():
    world = World()
    yield world
    world.close()


@pytest.fixture(scope="session")
def loop():
    return drivers.Loop()


@pytest.fixture(scope="session")
def node(typescript_project):
    node = drivers.Node(["node", typescript_project / "test/driver.js"])
    yield node
    node.close()


@pytest.fixture
def start(request, framework, server, world):
    """Start a run, and give an agent that it guards, and the run as a person has it."""
    runtime = request.getfixturevalue("node" if framework is drivers.VercelAI else "loop")

    def start(*, token="app", world=world, guarded=True, **options):
        with pawl.Client(server.url, server.tokens[token]) as client:
            id = client.start("shop").id
        agent = framework(runtime, world, (server.url, server.tokens[token], id) if guarded else None, **options)
        request.addfinalizer(agent.close)
        return agent, server.admin.run(id)

    return start
