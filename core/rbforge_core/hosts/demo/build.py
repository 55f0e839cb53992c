"""Setting up the demo's folder, and playing its goal."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rbforge_core.agent.stance import own_strand
from rbforge_core.base.addresses import Address
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.hosts.demo import goal, invention, samples
from rbforge_core.workspace import Workspace


class BackgroundGoal(NamedTuple):
    strand: Address
    wait: Callable[[], None]


def build_demo(
    folder: Path | None = None, tell: Callable[[str], None] = lambda _line: None, *, with_goal: bool = True
) -> Workspace:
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
    if with_goal:
        ended = goal.run(workspace, goal.create(workspace))
        goal.tell_story(workspace, ended, tell)
        if ended.reason != "done":
            raise RBForgeError(f"the demo's goal ended as {ended.reason}: {ended.details}")
    return workspace


@contextmanager
def goal_in_background(workspace: Workspace, pause: float) -> Iterator[BackgroundGoal]:
    """Run the demo's goal anew in the background, and cancel it if the block ends first."""
    cancel, fresh = threading.Event(), goal.create(workspace)
    background = threading.Thread(
        target=goal.run, args=(workspace, fresh), kwargs={"pause": pause, "cancel": cancel}
    )
    background.start()
    try:
        yield BackgroundGoal(
            Address("strand", str(own_strand(workspace.folder, fresh.goal_id))), background.join
        )
    finally:
        cancel.set()
        background.join()
