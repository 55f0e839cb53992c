import sys

import pytest

from rbforge_core.sandbox.engine import Sandbox
from tests.sandbox.attempts import PLATFORMS

if sys.platform != "linux":
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def sandboxes():
    made = {name: Sandbox(features) for name, features in PLATFORMS.items()}
    yield made
    for sandbox in made.values():
        sandbox.close()


@pytest.fixture(params=["full", "abi1"])
def each_abi(request, sandboxes):
    return sandboxes[request.param]


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    return folder


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
