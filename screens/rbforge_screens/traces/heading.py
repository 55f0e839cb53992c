"""The rows that speak of the whole trace: what it is, how it stands, and where playback is."""

from collections.abc import Callable, Iterator

from textual.content import Content

from rbforge_core.traces import headlines
from rbforge_core.traces.wording import one_line
from rbforge_screens.traces import words
from rbforge_screens.traces.scene import Scene, Supposed
from rbforge_screens.traces.timeline import legend, timeline
from rbforge_widgets import tones
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import counted, dotted, fit, safe, spread, styled

Hint = Callable[[str, str], Content]
"""From a verb and a label to its key and that label."""

_NOTICE = f"{tones.WARN} bold"
_LEAST_OF_TITLE = 24
# Fixed, so that the timeline keeps its scale while the words beside it change.
_POSITION = len("step  of  · PLAYING 0.25x")
_UPSETS = {
    "truncated": "the file was cut short",
    "replaced": "the file's content changed",
    "removed": "the file has gone",
    "recreated": "the file is back",
}


class Heading(LineWidget):
    """The trace's name, the timeline, and a row for each notice."""

    DEFAULT_CSS = "Heading { height: 0; }"

    def __init__(self, hint: Hint) -> None:
        super().__init__()
        self._hint = hint
        self._scene: Scene | None = None
        self._notices: list[tuple[Content, Content]] = []

    def show(self, scene: Scene) -> None:
        notices = list(_notices(scene, self._hint))
        if not self._scene or len(notices) != len(self._notices):
            self.styles.height = 2 + len(notices)
        self._scene, self._notices = scene, notices
        self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if not (scene := self._scene) or y >= 2 + len(self._notices):
            return Content("")
        if y >= 2:
            return spread(*self._notices[y - 2], width - 2).pad_left(1)
        return (_playback if y else _name)(scene, width - 2).pad_left(1)


def _name(scene: Scene, width: int) -> Content:
    """A long title gives way to the worker's name, and the rest of the small print to the title."""
    overview = scene.overview
    reading = (f"reading {int(100 * scene.progress)}%", tones.QUIET) if scene.progress < 1 else None
    reward = styled(("reward ", tones.QUIET), scene.reward) if scene.reward else None
    right = dotted(reading, words.state(overview), reward)
    title, room = safe(one_line(overview.title), tones.STRONG), width - right.cell_length - 4
    about = [safe(part, tones.QUIET) for part in headlines.about(overview)]
    while len(about) > bool(overview.worker) and title.cell_length + dotted(*about).cell_length > room:
        about.pop()
    small = dotted(*about)
    most = max(_LEAST_OF_TITLE, room - small.cell_length)
    return spread(styled(fit(title, min(title.cell_length, most)), "  ", small), right, width)


def _playback(scene: Scene, width: int) -> Content:
    steps, sheet = f"{scene.overview.steps or 0:,}", scene.sheet
    where = f"step {sheet.number:,} of {steps}" if sheet and sheet.number else None
    right = dotted(where, _mode(scene))
    room = width - _POSITION - 2 * len(steps) - 2
    track = timeline(scene.marks, sheet.row if sheet else None, room)
    return spread(track + legend(scene.marks, room - track.cell_length), right, width)


def _mode(scene: Scene) -> Content:
    if scene.seeking:
        return safe("seeking…", _NOTICE)
    if scene.mode == "playing":
        return safe(f"PLAYING {scene.speed:g}x", tones.KEY)
    if scene.mode == "following" and not scene.overview.ended:
        return safe("FOLLOWING", f"{tones.GOOD} bold")
    return safe(f"paused {scene.speed:g}x" if scene.marks else "", tones.QUIET)


def _notices(scene: Scene, hint: Hint) -> Iterator[tuple[Content, Content]]:
    overview, nothing = scene.overview, Content("")
    stopped = overview.state == "unfinished" or (overview.ended and overview.state != "done")
    if stopped and (overview.source == "goal" or overview.details):
        cause = one_line(overview.details) or "Its runner stopped before the goal had ended."
        yield safe(cause, tones.WARN), hint("resume", "resume") if overview.source == "goal" else nothing
    if scene.file_change:
        yield (
            styled((f" {scene.file_change.upper()} ", f"{_NOTICE} reverse"), " ", _UPSETS[scene.file_change]),
            nothing,
        )
    if overview.bad_lines and overview.source != "file":
        found = counted(overview.bad_lines, "torn or foreign line")
        yield safe(found, tones.BAD), safe("the filter `bad` lists them", tones.QUIET)
    if scene.supposed:
        yield _supposed(scene.supposed), hint("as_recorded", "end")


def _supposed(supposed: Supposed) -> Content:
    if supposed.first is None and not supposed.finished:
        result = safe("replaying…", tones.QUIET)
    elif supposed.first is None and supposed.problem:
        result = safe(one_line(supposed.problem), tones.BAD)
    else:
        tone = tones.GOOD if supposed.first is None else tones.ALARM
        result = safe(headlines.difference(supposed.first, supposed.conversations), tone)
    partly = ("not all could be replayed", tones.BAD) if supposed.first and supposed.problem else None
    label = (" WHAT IF ", f"{tones.KEY} reverse")
    return styled(label, " ", dotted(result, partly, headlines.changes(supposed.changes)))
