"""The decisions that can be taken from the Registry, each behind a sheet that says what it will do."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rbforge_core.tools.versions.records import Status, Tool, Version
from rbforge_screens.common.dialogs import Confirm, Prompt
from rbforge_screens.common.engine_client import ROUTE
from rbforge_screens.common.pane import Pane
from rbforge_screens.registry.tab_lines import ToolInfo
from rbforge_widgets import tones
from rbforge_widgets.lines import labelled, line

if TYPE_CHECKING:
    from rbforge_core.tools.review.decisions import Review


def revoke(pane: Pane, tool: Tool) -> None:
    def go_ahead(reason: str) -> None:
        done = f"Revoked {tool.name} v{tool.number}. Review can bring it back."
        _decide(pane, lambda review: review.revoke(tool.name, reason.strip(), digest=tool.digest), done)

    about = [line("It can no longer run. The reason goes to whoever next runs or forges it.")]
    title = f"Revoke {tool.name} v{tool.number} ({tool.digest[:8]})"
    pane.ask(Prompt(title, about=about, placeholder="why (optional)", verb="revoke"), go_ahead)


def rollback_target(info: ToolInfo) -> Version | str:
    """The version that a rollback would bring back, or why there is none."""
    stored = info.tool.number
    if info.version.number == stored:
        earlier = (one for one in info.versions if one.number < stored and one.status is Status.ADMITTED)
        version = next(earlier, None)
    else:
        version = info.version
    if version is None:
        return "no earlier version was ever active"
    if version.status is not Status.ADMITTED or version.decision is None or version.decision.expired:
        return f"v{version.number} holds no approval; approve it in Review"
    return version


def rollback(pane: Pane, tool: Tool, version: Version) -> None:
    about = [
        line(f"v{version.number} becomes the active version in place of v{tool.number}, on its old terms."),
        labelled("digest", version.digest[:12]),
        labelled("grant", (str(version.grant), tones.WARN if version.grant else "")),
    ]
    done = f"{tool.name} is back at v{version.number}."
    sheet = Confirm(f"Roll {tool.name} back to v{version.number}?", about, verb="roll back")
    pane.ask(sheet, lambda _: _decide(pane, lambda review: review.rollback(tool.name, version.digest), done))


def remove(pane: Pane, tool: Tool) -> None:
    about = [
        line("It and its saved cases leave the memory file, and its approvals end."),
        line("Its history stays in the ledger. A new tool may take its name, and is judged afresh."),
    ]
    sheet = Confirm(f"Remove {tool.name}?", about, verb="remove")
    pane.ask(sheet, lambda _: _decide(pane, lambda review: review.remove(tool.name), f"Removed {tool.name}."))


def _decide(pane: Pane, decide: Callable[["Review"], object], done: str) -> None:
    pane.act(lambda: decide(pane.workspace.review(ROUTE)), lambda _: pane.say(done, tones.GOOD))
