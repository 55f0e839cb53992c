"""The data and text of the Registry's list: its cells, its empty states and the file's health."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.content import Content

from rbforge_core.tools.versions.records import State, Tool
from rbforge_screens.registry.filtering import STATES
from rbforge_widgets import tones
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.rows import Column
from rbforge_widgets.text import Text, counted, dotted, safe, styled

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace

KeyFor = Callable[[str], str]
"""From a verb to the key that runs it."""

STATE_TONES = {
    State.ACTIVE: tones.GOOD,
    State.UNCHECKED: tones.QUIET,
    State.QUEUED: tones.WARN,
    State.EXPIRED: tones.WARN,
    State.FAILED: tones.BAD,
    State.REJECTED: tones.BAD,
    State.REVOKED: tones.BAD,
    State.CHANGED: tones.ALARM,
    State.MISSING: tones.ALARM,
}

COLUMNS = (
    Column("NAME"),
    Column("STATE", 9),
    Column("CATEGORY", 14, needs=70),
    Column("RUNS", 5, right=True),
    Column("FAILED", 6, right=True),
    Column("DESCRIPTION", needs=110),
)


@dataclass(frozen=True)
class ToolListing:
    path: Path
    tools: Sequence[Tool]
    damage: str
    stamp: str
    """Differs whenever the memory file does; empty if there is none."""


def read_listing(workspace: "Workspace") -> ToolListing:
    stamp = workspace.registry.memory.stamp()
    return ToolListing(workspace.path, workspace.tools(), workspace.damage(), stamp)


def cells(tool: Tool) -> list[Text]:
    runs, failed = tool.metrics.usage_count, tool.metrics.failure_count
    return [
        tool.name,
        safe(tool.state, STATE_TONES[tool.state]),
        safe(tool.category, tones.QUIET),
        safe(_short(runs), "" if runs else tones.QUIET),
        safe(_short(failed), tones.WARN if failed else tones.QUIET),
        safe(" ".join(tool.summary.split("\n")), tones.QUIET),
    ]


def sign(tool: Tool) -> Text:
    if tool.state in (State.CHANGED, State.MISSING):
        return safe("!", tones.ALARM)
    return safe("+", tones.WARN) if tool.waiting else ""


def overview(tools: Sequence[Tool]) -> list[Line]:
    """The sentence above the list. It is also the legend for `sign`."""
    if not tools:
        return []
    can_run = sum(tool.state is State.ACTIVE for tool in tools)
    states = Counter(tool.state for tool in tools)
    waiting = sum(bool(tool.waiting) and tool.state is not State.CHANGED for tool in tools)
    needs = [
        (states[State.CHANGED], "was", "were", "edited outside RBForge (!)", tones.ALARM),
        (states[State.MISSING], "has", "have", "vanished from the file (!)", tones.ALARM),
        (waiting, "waits", "wait", "for you in Review (+)", tones.WARN),
    ]
    parts = [
        safe(f" {count:,} {one if count == 1 else many} {what}.", tone)
        for count, one, many, what, tone in needs
        if count
    ]
    return [
        line(
            f"{can_run:,} of {counted(len(tools), 'tool')} can run.",
            *(parts or [safe(" Nothing needs you.")]),
        )
    ]


def no_tools(listing: ToolListing, key: KeyFor) -> list[Line]:
    title = line((f"No tools in {listing.path.name}", tones.STRONG))
    if listing.damage:
        return [title, line("None could be read before the damage.")]
    about = "Tools appear here as agents forge them." + (
        "" if listing.stamp else " The first creates the file."
    )
    return [
        title,
        line((about, tones.QUIET)),
        Line(),
        _key_line(key("forge"), "forge one from a template"),
        _key_line(key("demo"), "open a throwaway demo"),
    ]


def no_matches(total: int, key: KeyFor) -> list[Line]:
    return [
        line((f"No match among {counted(total, 'tool')}", tones.STRONG)),
        Line(),
        _key_line(key("leave"), "clear the filter"),
        _key_line(key("search"), "search descriptions and source too"),
        Line(),
        labelled("cat:", ("a category, or several: cat:shell,debugger", tones.QUIET), width=7),
        labelled("state:", (", ".join(STATES), tones.QUIET), width=7),
    ]


def unreadable(cause: str, key: KeyFor) -> list[Line]:
    return [
        line(("The tools could not be read", tones.ALARM)),
        *text_view(cause, limit=600),
        Line(),
        _key_line(key("retry"), "try again"),
        line(("In a shell, `rbforge doctor` says more.", tones.QUIET)),
    ]


def file_warning(listing: ToolListing) -> list[Line]:
    """The warning above the list when the memory file is damaged or gone."""
    if listing.damage:
        remedy = "It is never written over. Mend it by hand, or run `rbforge doctor --repair`."
        return [line(("DAMAGED ", tones.ALARM), safe(listing.damage, limit=200)), line((remedy, tones.QUIET))]
    if listing.tools and not listing.stamp:
        return [line(("GONE ", tones.ALARM), "The file is gone. `rbforge doctor --repair` rebuilds it.")]
    return []


def health_row(report: dict[str, Any]) -> Content:
    """A summary of what `rbmem hermes doctor` said. Any part of it may be absent."""
    document = report["document"]
    warnings = len(rbmem_warnings(report))
    sections = document.get("sections")
    return dotted(
        (counted(warnings, "warning"), tones.WARN) if warnings else ("file ok", tones.GOOD),
        (counted(sections, "section"), tones.QUIET) if isinstance(sections, int) else None,
    )


def rbmem_warnings(report: dict[str, Any]) -> list[str]:
    validation = report["document"].get("validation")
    found = validation.get("warnings") if isinstance(validation, dict) else None
    return [str(warning) for warning in found] if isinstance(found, list) else []


def _key_line(key: str, what: str) -> Line:
    return Line(safe(what), styled((f"{key:<4} ", tones.KEY)))


def _short(count: int) -> str:
    return str(count) if count < 100_000 else f"{count // 1000}k" if count < 10**7 else f"{count // 10**6}M"
