"""What the list says when it has no rows."""

from collections.abc import Callable
from pathlib import Path

from textual.content import Content

from rbforge_core.traces import marks
from rbforge_core.traces.library import FOLDERS
from rbforge_core.traces.wording import one_line
from rbforge_screens.traces.scene import Scene
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line

_WAYS = (
    ("rbforge agent GOAL", "the built-in agent, also over HTTP"),
    ('Guardrails(trace="run.jsonl")', "your own loop, in Python"),
    ("forge_tool(trace_path=PATH)", "each stage of a forge"),
)


def no_traces(folder: Path, hint: Callable[[str, str], Content]) -> list[Line]:
    width = max(len(way) for way, _ in _WAYS) + 5
    inside = ", ".join(f"{name}/" for name in FOLDERS if name != ".")
    return [
        line(("No traces yet", tones.STRONG)),
        line((f"Watching the ledger, {folder} and its {inside}; a new one opens by itself.", tones.QUIET)),
        Line(),
        line("A trace records each reply of a model, and the guardrails' verdict on it."),
        line("These write one:"),
        *(labelled(line((f"  {way}", tones.ACCENT)).text, what, width=width) for way, what in _WAYS),
        Line(),
        line(hint("sample", "opens an example.")),
        line(hint("start", "starts a goal.")),
        line(hint("choose", "opens a file that lies elsewhere.")),
    ]


def not_listed(cause: str) -> list[Line]:
    return _said("The traces cannot be listed", cause, tones.ALARM)


def not_opened(cause: str) -> list[Line]:
    return _said("The trace cannot be opened", cause, tones.ALARM)


def no_rows(scene: Scene) -> list[Line]:
    overview = scene.overview
    name = one_line(overview.target)
    if overview.problem:
        return _said(f"Cannot read {name}", overview.problem, tones.ALARM)
    if not overview.exists:
        return _said(
            f"Waiting for {name}",
            "No goal has that id, and no file that name. A file is shown as soon as it appears.",
        )
    if scene.searching or scene.progress < 1:
        return _said("Searching…" if scene.filtered else "Reading…", "")
    if scene.marks:
        return _said(
            "No step matches the filter", f"It takes any text, tool:NAME, and: {', '.join(marks.WORDS)}."
        )
    if overview.ended:
        return _said("It ended before its first step", one_line(overview.details))
    if overview.state == "waiting":
        return _said("Waiting for a runner", "The goal is recorded, and no process has taken it up yet.")
    return _said("No steps yet", "The first is shown as soon as the model has replied.")


def _said(title: str, more: str, tone: str = tones.STRONG) -> list[Line]:
    return [line((title, tone)), line((more, tones.QUIET))]
