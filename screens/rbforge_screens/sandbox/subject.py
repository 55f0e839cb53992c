"""What the Sandbox reads about the version under test, and the drafts that it keeps."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form import Draft, Form, read_draft, write_draft
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import State, Tool, Version

if TYPE_CHECKING:
    from rbforge_core.tools.forge.cases import Case
    from rbforge_core.workspace import Workspace


@dataclass(frozen=True)
class Subject:
    tool: Tool
    version: Version
    runs: list[Run]
    cases: "list[Case]"

    def is_active(self, version: Version) -> bool:
        return self.tool.state is State.ACTIVE and self.tool.digest == version.digest

    def standing(self, version: Version) -> str:
        """Whether `version` is the active one, and if not, what it is."""
        if self.tool.digest == version.digest:
            return self.tool.state
        return "not active" if version.status == "admitted" else version.status


def read_subject(workspace: "Workspace", name: str, number: int | None) -> Subject:
    try:
        cases = workspace.cases(name)
    except InputError:
        # The list of cases says what is wrong; the tool can be tested without them.
        cases = []
    return Subject(workspace.tool(name), workspace.version(name, number), workspace.runs(name), cases)


def call(workspace: "Workspace", version: Version, arguments: Any, control: Control) -> Run:
    """A run if `version` is the active one at this moment, else a trial with no grant."""
    tool = workspace.tool(version.name)
    if tool.state is State.ACTIVE and tool.digest == version.digest:
        return workspace.run(version.name, arguments, control)
    return workspace.trial(version.name, arguments, control, which=version.number)


class Drafts:
    """Each tool's draft: noted at every key, and written to the ledger now and then."""

    def __init__(self) -> None:
        self._latest: dict[str, Draft] = {}
        self._written: dict[str, Draft] = {}
        self._writing = threading.Lock()

    def note(self, name: str, draft: Draft) -> None:
        self._latest[name] = draft

    def write(self, workspace: "Workspace") -> None:
        with self._writing:
            for name, draft in self._latest.copy().items():
                if draft is not self._written.get(name):
                    workspace.save_draft(name, write_draft(draft))
                    self._written[name] = draft

    def form_for(self, workspace: "Workspace", version: Version) -> tuple[Form, str]:
        """The form as it was left, and what could not be brought back."""
        draft, lost = self._latest.get(version.name), ""
        if draft is None and (stored := workspace.draft(version.name)):
            draft, lost = read_draft(stored)
        return Form(version.proposal.schema, draft, version.proposal.expected_args), lost
