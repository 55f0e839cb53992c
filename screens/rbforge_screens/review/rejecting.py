"""Asking for a rejection's reason, and rejecting one version or many."""

from collections.abc import Sequence

from rbforge_core.base.errors import RefusedError
from rbforge_core.tools.review.decisions import StaleError
from rbforge_core.tools.review.evidence import Evidence
from rbforge_core.tools.versions.records import Decision, QueuedVersion
from rbforge_core.workspace import Workspace
from rbforge_screens.common.dialogs import Prompt
from rbforge_screens.common.engine_client import ROUTE
from rbforge_screens.review.page import EvidencePage, StaleNotice, stale_notice
from rbforge_screens.review.wording import finding_text
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, line
from rbforge_widgets.text import counted, safe

_REASONS_OFFERED = 3
_NAMES_SHOWN = 12


def prompt_for_one(page: EvidencePage) -> Prompt:
    evidence, version = page.evidence, page.evidence.version
    about, start = [], _starting_text(page.unrehearsed)
    if evidence.changed:
        back = f"Rejecting puts the record of v{page.stored.number} back in the memory file."
        about.append(line((back, tones.WARN)))
    elif page.active:
        about.append(line(f"v{page.active.number} keeps its approval."))
    if start:
        about.append(line(("Starting text (ctrl+u clears it): ", tones.QUIET), start))
    return _prompt(f"Reject {version.digest[:12]} {version.name} v{version.number}", start, about)


def prompt_for_many(marked: Sequence[QueuedVersion]) -> Prompt:
    names = [f"{one.name} v{one.number}" for one in marked[:_NAMES_SHOWN]]
    rest = f" and {len(marked) - len(names):,} more" if len(marked) > len(names) else ""
    about = [line(safe(", ".join(names) + rest, tones.STRONG))]
    if changed := sum(one.changed for one in marked):
        about.append(line((f"This puts {counted(changed, 'CHANGED record')} back as before.", tones.WARN)))
    return _prompt(f"Reject {counted(len(marked), 'marked tool')}", "", about)


def reject_one(workspace: Workspace, evidence: Evidence, reason: str) -> Decision | StaleNotice:
    version = evidence.version
    try:
        review = workspace.review(ROUTE)
        return review.reject(version.name, reason.strip(), digest=version.digest, seen=evidence.standing)
    except StaleError:
        return stale_notice(workspace, evidence)


def reject_many(workspace: Workspace, marked: Sequence[QueuedVersion], reason: str) -> list[str]:
    """Reject each version that still waits, and give the names of the others."""
    review, skipped = workspace.review(ROUTE), []
    for one in marked:
        try:
            review.reject(one.name, reason.strip(), digest=one.digest)
        except (RefusedError, KeyError):
            skipped.append(one.name)
    return skipped


def _prompt(title: str, start: str, about: Sequence[Line]) -> Prompt:
    return Prompt(
        title,
        start,
        about=[line("The reason is kept, and goes to whoever next forges or runs the tool."), *about],
        placeholder="why",
        verb="reject",
        check=lambda reason: None if reason.strip() else "Give a reason: the agent needs it to do better.",
    )


def _starting_text(evidence: Evidence) -> str:
    """The reason reaches agents, so `evidence` must hold nothing that a rehearsal saw."""
    reasons = ["its record was edited from outside"] if evidence.changed else []
    if evidence.version.origin.alert is not None:
        reasons.append("it was forged after reading planted instructions")
    reasons += [finding_text(finding) for finding in evidence.findings if finding.severity != "low"]
    reasons += [
        f"it tried {evidence.item_text(attempt.key, attempt.target)} without asking"
        for attempt in evidence.attempts
        if not attempt.asked
    ]
    return "; ".join(reasons[:_REASONS_OFFERED])
