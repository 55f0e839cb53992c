"""What the list says when it has no rows."""

from pathlib import Path

from rbforge_screens.strand.scene import Scene
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line

_WAYS = (
    ("rbforge agent GOAL", "the built-in agent"),
    ("rbforge install claude-code", "a hook for Claude Code"),
    ('StanceHost(strand="run.strand")', "your own loop, in Python"),
)


def no_strands(folder: Path, open_key: str) -> list[Line]:
    width = max(len(way) for way, _ in _WAYS) + 5
    return [
        line(("No strands yet", tones.STRONG)),
        line((f"Watching {folder} and its .probbit folder; a new one opens by itself.", tones.QUIET)),
        Line(),
        line("A strand records what an agent sensed before each model call, and the stance that it took."),
        line("These write one:"),
        *(labelled(line((f"  {way}", tones.ACCENT)).text, what, width=width) for way, what in _WAYS),
        Line(),
        line((open_key, tones.KEY), " opens a strand that lies elsewhere."),
    ]


def no_rows(scene: Scene, name: str) -> list[Line]:
    overview = scene.overview
    if overview.problem:
        return _said(f"Cannot read {name}", overview.problem, tones.ALARM)
    if not overview.exists:
        return _said(f"Waiting for {name}", "There is no such file. It is shown as soon as it appears.")
    if overview.lines:
        if scene.searching:
            return _said("Searching…", "")
        return _said("No line matches the filter", "It looks at inputs, levels, habits and links.")
    if overview.broken:
        return _said(f"{name} is not a strand", overview.broken.message, tones.ALARM)
    if not overview.origin:
        return _said(f"Waiting for {name}", "Its header has not been written in full.")
    return _said("Header read, no events yet", "The first event is shown as soon as it is written.")


def _said(title: str, more: str, tone: str = tones.STRONG) -> list[Line]:
    return [line((title, tone)), line((more, tones.QUIET))]
