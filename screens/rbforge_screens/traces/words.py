"""The engine's words for a trace, in the workbench's tones."""

from textual.content import Content

from rbforge_core.traces import TraceOverview
from rbforge_core.traces.wording import Tone, Words, one_line
from rbforge_widgets import tones
from rbforge_widgets.text import safe, styled

_TONES: dict[Tone, str] = {
    "": "",
    "quiet": tones.QUIET,
    "strong": tones.STRONG,
    "good": tones.GOOD,
    "warn": tones.WARN,
    "bad": tones.BAD,
}
_STATES = {
    "running": ("● RUNNING", f"{tones.GOOD} bold"),
    "open": ("○ open", tones.QUIET),
    "paused": ("○ PAUSED", tones.WARN),
    "stopped": ("✗ STOPPED", tones.BAD),
    "waiting": ("○ waiting", tones.WARN),
    "unfinished": ("○ unfinished", tones.WARN),
    "done": ("✓ done", tones.GOOD),
    "cancelled": ("○ cancelled", tones.WARN),
    "max_iterations": ("✗ step limit", tones.BAD),
    "no_progress": ("✗ no progress", tones.BAD),
    "fatal": ("✗ FATAL", tones.ALARM),
    "": ("", ""),
}


def toned(words: Words) -> Content:
    return styled(*((text, _TONES[tone]) for text, tone in words))


def state(overview: TraceOverview) -> Content:
    return safe(*_STATES.get(overview.state, (one_line(overview.state), tones.WARN)))


def title(overview: TraceOverview) -> str:
    """A file goes by its path, since two may share a name."""
    return one_line(overview.title if overview.source in ("goal", "conversation") else overview.target)
