"""What the list says when it has no rows."""

from pathlib import Path

from rbforge_screens.log_viewer.rows import message, no_logs
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, line

_WRITERS = {
    "rbforge agent GOAL": "the built-in agent",
    "rbforge install claude-code": "a hook for Claude Code",
    'StanceHost(strand="run.strand")': "your own loop, in Python",
}
_ABOUT = "Here you watch each call that an agent makes, and can pause or stop it."


def no_strands(folder: Path, open_key: str) -> list[Line]:
    return [
        *no_logs("No agent has worked here yet", f"{folder} and its .probbit folder", _ABOUT, _WRITERS),
        line((open_key, tones.KEY), " opens a strand that lies elsewhere."),
    ]


def no_rows(snapshot: StrandSnapshot, name: str) -> list[Line]:
    overview = snapshot.overview
    if snapshot.query.by_call:
        if not snapshot.row_count:
            return message("No calls yet", "The first is shown as soon as the agent makes it.")
        if snapshot.searching:
            return message("Searching…", "")
        return message("No call matches the filter", "It looks at tools, main arguments and outcomes.")
    if overview.problem:
        return message(f"Cannot read {name}", overview.problem, tones.ALARM)
    if not overview.exists:
        return message(f"Waiting for {name}", "There is no such file. It is shown as soon as it appears.")
    if overview.lines:
        if snapshot.searching:
            return message("Searching…", "")
        return message("No line matches the filter", "It looks at inputs, levels, habits and links.")
    if overview.broken:
        return message(f"{name} is not a strand", overview.broken.message, tones.ALARM)
    if not overview.origin:
        return message(f"Waiting for {name}", "Its header has not been written in full.")
    return message("Header read, no events yet", "The first event is shown as soon as it is written.")
