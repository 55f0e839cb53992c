"""The sentence that opens a trace: what happened, and whether anything needs the person."""

from collections.abc import Callable

from textual.content import Content

from rbforge_core.traces import marks
from rbforge_screens.traces.snapshot import TraceSnapshot
from rbforge_widgets import tones
from rbforge_widgets.text import counted, safe, styled

_ALERTS = bytes(bool(mark & marks.ALERT) for mark in range(256))
_FORGED = bytes(bool(mark & marks.FORGED) for mark in range(256))
_PROBLEMS = bytes(map(marks.is_problem, range(256)))
_OPENINGS = {
    "done": "It finished in",
    "running": "It is running, after",
    "paused": "It is paused after",
    "stopped": "It was stopped after",
    "unfinished": "It is unfinished after",
    "open": "It has taken",
    "": "It has",
}


def sentence(snapshot: TraceSnapshot, hint: Callable[[str, str], Content], width: int) -> Content:
    overview = snapshot.overview
    opening = _OPENINGS.get(overview.state, "It ended early, after")
    problems = snapshot.marks.translate(_PROBLEMS).count(1)
    trouble = f", {problems:,} with a problem" if problems else ""
    happened, need = f"{opening} {counted(overview.steps or 0, 'step')}", _need(snapshot, hint)
    whole = styled(happened, trouble, ". ", need)
    return whole if whole.cell_length <= width else styled(happened, ". ", need)


def _need(snapshot: TraceSnapshot, hint: Callable[[str, str], Content]) -> Content:
    conversation, overview = snapshot.conversation, snapshot.overview
    if conversation and conversation.held:
        return styled(("A call waits for you: ", f"{tones.WARN} bold"), hint("steer", "shows it."))
    if snapshot.alert_step:
        alert = safe(f"Step {snapshot.alert_step:,} raised an alert", tones.ALARM)
        if conversation and not conversation.alert:
            return styled(alert.plain, ", which was dismissed.")
        return styled(alert, ": ", hint("steer" if conversation else "next_intervention", "goes there."))
    if conversation and conversation.alert:
        return styled(("It has an alert", tones.ALARM), ": ", hint("steer", "goes there."))
    if overview.source == "goal" and overview.state not in ("done", "running", "waiting"):
        return hint("resume", "resumes it.")
    if 1 in snapshot.marks.translate(_FORGED):
        # A trace does not say whether a tool that it queued has been decided since.
        return safe("Any tool that waits is in Review.")
    return safe("Nothing needs you." if snapshot.progress == 1 else "")


def last_alert_row(marked: bytes) -> int | None:
    row = marked.translate(_ALERTS).rfind(1)
    return row if row >= 0 else None
