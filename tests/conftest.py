import os

import pytest
from hypothesis import HealthCheck, settings

from tests.tools.wheels import build_wheel

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_USER_SETTINGS = (
    "RBFORGE_",
    "RBMEM_",
    "OPENAI_",
    "PROBBIT_",
    "HERMES_",
    "CLAUDE_PROJECT_DIR",
    "NO_COLOR",
    "UV_",
    "PIP_",
)


@pytest.fixture(scope="session", autouse=True)
def _no_user_settings(tmp_path_factory):
    """Covers fixtures that outlive one test, so that none of them can reach the real state folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_USER_SETTINGS)]:
            patch.delenv(name)
        patch.setenv("RBFORGE_HOME", str(tmp_path_factory.mktemp("state")))
        # A tool that happens to import a well-known package must not reach an index.
        patch.setenv("UV_OFFLINE", "1")
        patch.setenv("PIP_CONFIG_FILE", os.devnull)
        yield


@pytest.fixture(autouse=True)
def state_home(tmp_path_factory, tmp_path, monkeypatch):
    """Each test starts in its own `tmp_path`, with a state folder of its own outside it."""
    home = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("RBFORGE_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture
def wheels(tmp_path_factory, monkeypatch):
    """The only source of packages. `tabulate` stands for a well-known one, and brings `cell-width`."""
    folder = tmp_path_factory.mktemp("wheels")
    build_wheel(folder, "tabulate", needs=["cell-width"])
    build_wheel(folder, "cell-width", "2.0")
    build_wheel(folder, "acme-units", module="units")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    return folder
