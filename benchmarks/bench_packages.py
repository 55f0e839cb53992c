"""What packages add to a run. It installs numpy, so it needs your package index."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import Figure, ratio
from rbforge_core.tools.packages import admission, environments
from rbforge_core.workspace import Workspace


def figures(folder: Path) -> Iterator[Figure]:
    workspace = Workspace(folder / "memory.rbmem")
    workspace.packages().trust(["numpy"])
    _forge(workspace, "with_numpy", "import numpy\ndef run(): return int(numpy.arange(4).sum())")
    _forge(workspace, "with_nothing", "def run(): return 6")
    installed = environments.installed(workspace.version("with_numpy").proposal.lock)

    def run(name: str) -> None:
        assert workspace.run(name, {}).result == 6

    def import_numpy() -> None:
        variables = os.environ | {"PYTHONPATH": installed.folder}
        subprocess.run([sys.executable, "-c", "import numpy"], env=variables, check=True)

    slowdown = ratio(lambda: run("with_numpy"), import_numpy, rounds=15)
    yield Figure("Packages: a run that imports numpy", slowdown, against='python -c "import numpy"', goal=1.3)

    def many_runs() -> None:
        for _ in range(20):
            run("with_nothing")

    def unchecked_runs() -> None:
        with patch.multiple(admission, catch_up=lambda _: None, lost_trust=lambda *_: ""):
            many_runs()

    slowdown = ratio(many_runs, unchecked_runs)
    yield Figure("Packages: a run with none", slowdown, against="without the checks of trust", goal=1.05)


def _forge(workspace: Workspace, name: str, source: str) -> None:
    fields = {"name": name, "description": "Adds a few numbers.", "category": "analysis"}
    result = workspace.forge(fields | {"schema": {"type": "object"}, "implementation": source})
    assert result["status"] == "registered", result.get("error")
