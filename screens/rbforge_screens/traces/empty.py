"""What the list says when it has no rows."""

from collections.abc import Callable
from pathlib import Path

from textual.content import Content

from rbforge_core.traces import marks
from rbforge_core.traces.library import FOLDERS
from rbforge_core.traces.wording import one_line
from rbforge_screens.log_viewer.rows import message, no_logs
from rbforge_screens.traces.snapshot import TraceSnapshot
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, line

_WRITERS = {
    "rbforge agent GOAL": "the built-in agent, also over HTTP",
    "rbforge install claude-code": "each call that Claude Code makes",
    'Guardrails(trace="run.jsonl")': "your own loop, in Python",
    "forge_tool(trace_path=PATH)": "each stage of a forge",
}
_ABOUT = "A trace records each step of an agent: what it called, and what came of it."


def no_traces(folder: Path, hint: Callable[[str, str], Content]) -> list[Line]:
    inside = ", ".join(f"{name}/" for name in FOLDERS if name != ".")
    return [
        *no_logs("No traces yet", f"the ledger, {folder} and its {inside}", _ABOUT, _WRITERS),
        line(hint("sample", "opens an example.")),
        line(hint("start", "starts a goal.")),
        line(hint("choose", "opens a file that lies elsewhere.")),
    ]


def no_rows(snapshot: TraceSnapshot) -> list[Line]:
    overview = snapshot.overview
    name = one_line(overview.target)
    if overview.problem:
        return message(f"Cannot read {name}", overview.problem, tones.ALARM)
    if not overview.exists:
        return message(
            f"Waiting for {name}",
            "No goal has that id, and no file that name. A file is shown as soon as it appears.",
        )
    if snapshot.searching or snapshot.progress < 1:
        return message("Searching…" if snapshot.filtered else "Reading…", "")
    if snapshot.marks:
        return message(
            "No step matches the filter", f"It takes any text, tool:NAME, and: {', '.join(marks.WORDS)}."
        )
    if overview.ended:
        return message("It ended before its first step", one_line(overview.details))
    if overview.state == "waiting":
        return message("Waiting for a runner", "The goal is recorded, and no process has taken it up yet.")
    return message("No steps yet", "The first is shown as soon as the agent takes it.")
