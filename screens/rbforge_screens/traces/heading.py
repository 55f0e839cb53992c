"""The trace's heading: what happened, what it is, and where playback is."""

from collections.abc import Callable, Iterator

from textual.content import Content

from rbforge_core.traces import Player, headlines
from rbforge_core.traces.wording import one_line
from rbforge_screens.log_viewer.panel import NOTICE, file_change_notice, indented
from rbforge_screens.traces import words
from rbforge_screens.traces.sentence import sentence
from rbforge_screens.traces.snapshot import TraceSnapshot
from rbforge_screens.traces.timeline import legend, timeline
from rbforge_widgets import tones
from rbforge_widgets.text import counted, dotted, fit, safe, spread, styled

_LEAST_OF_TITLE = 24
# Fixed, so that the timeline keeps its scale while the words beside it change.
_POSITION = len("step  of  · PLAYING 0.25x")


def heading_rows(snapshot: TraceSnapshot, hint: Callable[[str, str], Content], width: int) -> list[Content]:
    """`hint(verb, label)` gives an action's key followed by the label."""
    width -= 2
    opening = [fit(sentence(snapshot, hint, width), width)] if snapshot.marks else []
    notices = (spread(left, right, width) for left, right in _notices(snapshot, hint))
    return indented([*opening, _name(snapshot, width), _playback(snapshot, width), *notices])


def _name(snapshot: TraceSnapshot, width: int) -> Content:
    """When space is short, drop the small print except the worker's name, then cut the title."""
    overview = snapshot.overview
    reading = (f"reading {int(100 * snapshot.progress)}%", tones.QUIET) if snapshot.progress < 1 else None
    right = dotted(reading, words.state(overview))
    title, room = safe(one_line(overview.title), tones.STRONG), width - right.cell_length - 4
    about = [safe(part, tones.QUIET) for part in headlines.about(overview)]
    while len(about) > bool(overview.worker) and title.cell_length + dotted(*about).cell_length > room:
        about.pop()
    small = dotted(*about)
    most = max(_LEAST_OF_TITLE, room - small.cell_length)
    return spread(styled(fit(title, min(title.cell_length, most)), "  ", small), right, width)


def _playback(snapshot: TraceSnapshot, width: int) -> Content:
    steps, detail = f"{snapshot.overview.steps or 0:,}", snapshot.detail
    where = f"step {detail.step.number:,} of {steps}" if detail and detail.step.number else None
    right = dotted(where, _mode(snapshot))
    key = legend(snapshot.marks)
    room = width - _POSITION - 2 * len(steps) - 2 - key.cell_length
    track = timeline(snapshot.marks, detail.row if detail else None, room)
    return spread(track + key if track else "", right, width)


def _mode(snapshot: TraceSnapshot) -> Content:
    if snapshot.seeking:
        return safe("seeking…", NOTICE)
    if snapshot.mode == "playing":
        return safe(f"PLAYING {snapshot.speed:g}x", tones.KEY)
    if snapshot.mode == "following" and not snapshot.overview.ended:
        return safe("FOLLOWING", f"{tones.GOOD} bold")
    return safe(f"speed {snapshot.speed:g}x" if snapshot.speed != 1 else "", tones.QUIET)


def _notices(
    snapshot: TraceSnapshot, hint: Callable[[str, str], Content]
) -> Iterator[tuple[Content, Content]]:
    overview, nothing = snapshot.overview, Content("")
    stopped = overview.state == "unfinished" or (overview.ended and overview.state != "done")
    if stopped and (overview.source == "goal" or overview.details):
        cause = one_line(overview.details) or "Its runner stopped before the goal had ended."
        yield safe(cause, tones.WARN), hint("resume", "resume") if overview.source == "goal" else nothing
    if snapshot.file_change:
        yield file_change_notice(snapshot.file_change), nothing
    if overview.bad_lines and overview.source != "file":
        found = counted(overview.bad_lines, "torn or foreign line")
        yield safe(found, tones.BAD), safe("the filter `bad` lists them", tones.QUIET)
    if snapshot.what_if:
        yield snapshot.what_if, hint("as_recorded", "end")


def what_if_status(player: Player) -> Content | None:
    if not (what_if := player.what_if):
        return None
    first = player.trace.step(what_if.firsts[0]).number if what_if.firsts else None
    if first is None and not what_if.finished:
        result = safe("replaying…", tones.QUIET)
    elif first is None and what_if.problem:
        result = safe(one_line(what_if.problem), tones.BAD)
    else:
        tone = tones.GOOD if first is None else tones.ALARM
        result = safe(headlines.difference(first, len(what_if.firsts)), tone)
    partly = ("not all could be replayed", tones.BAD) if first and what_if.problem else None
    label = (" WHAT IF ", f"{tones.KEY} reverse")
    return styled(label, " ", dotted(result, partly, headlines.changes(what_if.changes)))
