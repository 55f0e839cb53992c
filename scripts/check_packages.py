"""Checks tools that use the real numpy, pandas and matplotlib. It needs your package index.

.venv/bin/python scripts/check_packages.py
"""

import base64
import os
import tempfile
from pathlib import Path
from typing import Any

from rbforge_core.workspace import Workspace

_NUMPY = """
import numpy as np

def run():
    return {"solution": np.linalg.solve([[2, 0], [0, 4]], [2, 8]).tolist()}
"""
_PANDAS = """
import pandas as pd

def run():
    return {"totals": pd.read_csv("data/sales.csv").groupby("region")["amount"].sum().to_dict()}
"""
_MATPLOTLIB = """
import base64, io
import matplotlib.pyplot as plt

def run():
    figure, axes = plt.subplots()
    axes.bar(["north", "south"], [3, 4])
    axes.set_title("Sales")
    figure.savefig(image := io.BytesIO(), format="png")
    return {"png": base64.b64encode(image.getvalue()).decode()}
"""


def result_of(workspace: Workspace, package: str, source: str, **fields: Any) -> Any:
    """Forge a tool, see that it waits, trust its package, approve any grant, and run it."""
    name = f"uses_{package}"
    proposal = {
        "name": name,
        "description": f"A tool that imports {package}.",
        "schema": {"type": "object", "properties": {}},
        "implementation": source,
        "category": "analysis",
    }
    forged = workspace.forge(proposal | fields)
    assert forged["status"] == "review_queued", forged.get("error")
    assert not workspace.run(name, {}).ok
    print(workspace.evidence(name).packages[0])
    admitted = workspace.packages().trust([package]).admitted
    assert admitted == ([] if fields else [name]), admitted
    if fields:
        workspace.review("script").approve(name, forged["digest"])
    run = workspace.run(name, {})
    assert run.ok, run.error
    print(f"  ran in {run.duration_ms:.0f} ms under {run.containment}")
    return run.result


def main() -> None:
    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as folder:
        os.environ["RBFORGE_HOME"] = state
        Path(folder, "data").mkdir()
        Path(folder, "data/sales.csv").write_text("region,amount\nnorth,1\nsouth,4\nnorth,2\n")
        workspace = Workspace(Path(folder, "memory.rbmem"))
        assert result_of(workspace, "numpy", _NUMPY) == {"solution": [1, 2]}
        totals = result_of(workspace, "pandas", _PANDAS, grants={"read": ["data"]})
        assert totals == {"totals": {"north": 3, "south": 4}}
        image = base64.b64decode(result_of(workspace, "matplotlib", _MATPLOTLIB)["png"])
        assert image.startswith(b"\x89PNG")
    print("All three work.")


if __name__ == "__main__":
    main()
