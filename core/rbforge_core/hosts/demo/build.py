"""Setting up the demo's folder."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.hosts.demo import invention, samples
from rbforge_core.workspace import Workspace


def build_demo(folder: Path | None = None, tell: Callable[[str], None] = lambda _line: None) -> Workspace:
    """Build the demo in `folder`, by default a new temporary one, telling each step as it happens."""
    folder = folder or Path(tempfile.mkdtemp(prefix="rbforge-demo-"))
    workspace = Workspace(folder / "memory.rbmem")
    if workspace.exists():
        if not (folder / samples.LOG).exists():
            raise InputError(f"{folder} has a memory file of its own; give the demo a new folder")
        tell(f"The demo in {folder} is already built.")
        return workspace
    samples.write(folder)
    invention.run(workspace, tell)
    return workspace
