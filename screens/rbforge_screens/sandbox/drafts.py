"""Keeps what was typed into each tool's form."""

import threading

from rbforge_core.tools.form import Draft, Form, read_draft, write_draft
from rbforge_core.tools.versions.records import Version
from rbforge_core.workspace import Workspace


class DraftStore:
    """Drafts are updated in memory at every key. `write` saves the changed ones to the ledger."""

    def __init__(self) -> None:
        self._latest: dict[str, Draft] = {}
        self._written: dict[str, Draft] = {}
        self._writing = threading.Lock()

    def update(self, name: str, draft: Draft) -> None:
        self._latest[name] = draft

    def write(self, workspace: Workspace) -> None:
        with self._writing:
            for name, draft in self._latest.copy().items():
                if draft is not self._written.get(name):
                    workspace.save_draft(name, write_draft(draft))
                    self._written[name] = draft

    def form_for(self, workspace: Workspace, version: Version) -> tuple[Form, str]:
        """The form as it was left, and a warning about anything that could not be restored."""
        draft, lost = self._latest.get(version.name), ""
        if draft is None and (stored := workspace.draft(version.name)):
            draft, lost = read_draft(stored)
        return Form(version.proposal.schema, draft, version.proposal.expected_args), lost
