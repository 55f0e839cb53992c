"""One version's evidence as the pane shows it. If the tool changes meanwhile, the page is marked stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rbforge_core.base.errors import NotFoundError
from rbforge_core.tools.review.diff import diff
from rbforge_core.tools.review.evidence import Evidence
from rbforge_core.tools.versions.records import State, Status, Version
from rbforge_core.workspace import Workspace
from rbforge_screens.common.diffs import diff_view
from rbforge_screens.review.effects_tab import KeyFor, overview
from rbforge_screens.review.listing import QueueRow
from rbforge_screens.review.rehearser import RehearsalProgress
from rbforge_screens.review.tab_lines import all_tabs
from rbforge_widgets.lines import Line


class StaleNotice(NamedTuple):
    """What has happened to a tool since its evidence was read."""

    change: str
    difference: Sequence[Line] = ()
    """From the version that was read to the one that waits now, if that is another."""


@dataclass(frozen=True)
class EvidencePage:
    evidence: Evidence
    """With all that the rehearsals have shown so far."""
    unrehearsed: Evidence
    progress: RehearsalProgress
    versions: Sequence[Version]
    stored: Version
    """The version that the memory file should hold, according to the ledger."""
    tabs: Mapping[str, Sequence[Line]]
    stale: StaleNotice | None = None

    @property
    def active(self) -> Version | None:
        """The version of this tool that holds the approval."""
        return self.stored if self.stored.status is Status.ADMITTED else None

    @property
    def is_active(self) -> bool:
        return self.active is not None and self.active.id == self.evidence.version.id


def read_page(
    workspace: Workspace,
    entry: QueueRow,
    shown: EvidencePage | None,
    progress: RehearsalProgress,
    key_for: KeyFor,
) -> EvidencePage:
    """The entry's evidence. A page that is `shown` is never swapped for another version, only marked."""
    listed = None if entry.waiting else entry.number
    try:
        evidence = workspace.evidence(entry.name, shown.evidence.version.number if shown else listed)
    except NotFoundError:
        if not shown:
            raise
        evidence = None
    if evidence and not (shown and evidence.standing != shown.evidence.standing):
        if shown and evidence == shown.unrehearsed and progress == shown.progress:
            return replace(shown, stale=None)
        return _page(
            evidence, progress, workspace.versions(entry.name), workspace.version(entry.name), key_for
        )
    assert shown is not None
    page = _page(shown.unrehearsed, progress, shown.versions, shown.stored, key_for)
    return replace(page, stale=stale_notice(workspace, shown.evidence))


def _page(
    unrehearsed: Evidence,
    progress: RehearsalProgress,
    versions: Sequence[Version],
    stored: Version,
    key_for: KeyFor,
) -> EvidencePage:
    evidence = unrehearsed.with_rehearsals(progress.found) if progress.found else unrehearsed
    tabs = all_tabs(evidence, versions, list(overview(evidence, progress, key_for)))
    return EvidencePage(evidence, unrehearsed, progress, versions, stored, tabs)


def stale_notice(workspace: Workspace, evidence: Evidence) -> StaleNotice:
    read = evidence.version
    try:
        tool, newest = workspace.tool(read.name), workspace.newest(read.name)
    except NotFoundError:
        return StaleNotice(f"{read.name} has been removed")
    known = {decision.id for decision in evidence.decisions}
    since = [one for one in workspace.decisions(read.name) if one.id not in known and one.kind != "retried"]
    if tool.waiting and newest.id != read.id:
        how = "edited into the file" if tool.state is State.CHANGED else "forged"
        change = f"v{newest.number} ({newest.digest[:8]}), {how}, waits now"
        lines = diff_view(diff(read.proposal, newest.proposal), newest.proposal)
        return StaleNotice("; ".join([change, *map(str, since[:1])]), lines)
    return StaleNotice(str(since[0]) if since else f"the record of {read.name} has changed")
