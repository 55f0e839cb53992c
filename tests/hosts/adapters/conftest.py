import os

import pytest


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    from agents import set_tracing_disabled

    set_tracing_disabled(True)
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
