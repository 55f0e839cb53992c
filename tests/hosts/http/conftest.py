import os

import pytest

from rbforge_core.workspace import Workspace
from tests.agent.server import ModelServer
from tests.hosts.http.serving import serving


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    """One process for most tests, since starting one costs more than most of them."""
    home, folder = str(tmp_path_factory.mktemp("state")), tmp_path_factory.mktemp("mes données")
    with (
        ModelServer() as model,
        serving(
            *("--base-url", model.url, "--max-goals", 2, "--keep-alive", 0.2),
            folder=folder,
            RBFORGE_HOME=home,
            RBFORGE_LIMIT_ARGUMENTS="1MB",
            RBFORGE_LIMIT_DOCUMENT="64KB",
        ) as server,
    ):
        yield server, model, home


@pytest.fixture
def server(_shared_server, monkeypatch):
    """The test works in the server's workspace, with its state folder."""
    server, model, home = _shared_server
    monkeypatch.setenv("RBFORGE_HOME", home)
    monkeypatch.chdir(server.folder)
    model.script.clear()
    model.requests.clear()
    yield server
    for goal in Workspace().goals.recent():
        if goal.status != "ended":
            server.client.delete(f"/goals/{goal.goal_id}")
            server.events(goal.goal_id)


@pytest.fixture
def model(_shared_server, server):
    return _shared_server[1]


@pytest.fixture
def linux():
    if not os.path.isdir("/proc/self/task"):
        pytest.skip("threads and descriptors are counted through /proc")
