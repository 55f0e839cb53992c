"""What the Sandbox reads about the version under test, and how it calls that version."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.tools.forge.cases import Case
from rbforge_core.tools.runs.images import ResultImage, split_images
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import State, Tool, Version
from rbforge_core.workspace import Workspace
from rbforge_screens.sandbox.readable import has_readable_form

_MOST_IMAGES = 40

CallVersion = Callable[[Workspace, Version, Any, Control], Run]
"""`run_or_trial` or `rehearse`."""


@dataclass(frozen=True)
class TestedVersion:
    tool: Tool
    version: Version
    runs: list[Run]
    cases: list[Case]

    def is_active(self, version: Version) -> bool:
        return _is_active(self.tool, version)

    def status_of(self, version: Version) -> str:
        """The tool's state if `version` is its current one, else the version's own status."""
        if self.tool.digest == version.digest:
            return self.tool.state
        return "not active" if version.status == "admitted" else version.status


@dataclass(frozen=True)
class LoadedRun:
    """A run with all its details, and the version that it called if the ledger has that."""

    run: Run
    version: Version | None
    is_readable: bool
    """Whether its result has a table, a diff or an image."""
    images: list[ResultImage]


def load_run(workspace: Workspace, run: Run | int) -> LoadedRun:
    whole = workspace.past_run(run) if isinstance(run, int) else run
    version = workspace.version(whole.name, whole.number) if whole.number else None
    images = split_images(whole.result, _MOST_IMAGES, math.inf)[1]
    return LoadedRun(whole, version, has_readable_form(whole.result), images)


def read_tested_version(workspace: Workspace, name: str, number: int | None) -> TestedVersion:
    try:
        cases = workspace.cases(name)
    except InputError:
        # The list of cases says what is wrong; the tool can be tested without them.
        cases = []
    return TestedVersion(workspace.tool(name), workspace.version(name, number), workspace.runs(name), cases)


def rehearse(workspace: Workspace, version: Version, arguments: Any, control: Control) -> Run:
    """Under the grant that it was given if it is the active version, else under the one that it asks for."""
    grant = version.grant if _is_active(workspace.tool(version.name), version) else None
    return workspace.rehearse(version.name, arguments, control, which=version.number, grant=grant)


def run_or_trial(workspace: Workspace, version: Version, arguments: Any, control: Control) -> Run:
    """A run if `version` is the active one at this moment, else a trial with no grant."""
    if _is_active(workspace.tool(version.name), version):
        return workspace.run(version.name, arguments, control)
    return workspace.trial(version.name, arguments, control, which=version.number)


def _is_active(tool: Tool, version: Version) -> bool:
    return tool.state is State.ACTIVE and tool.digest == version.digest
