import os

import pytest

from tests.git.working import start_project


@pytest.fixture(autouse=True)
def project(state_home, tmp_path, monkeypatch):
    """A repository with one commit and no memory file, as the working folder."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    return start_project(tmp_path / "mon projet")
