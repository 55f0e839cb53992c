"""How a run and its outcome are named and explained, in every pane."""

import re

from textual.content import Content

from rbforge_core.sandbox import Outcome
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_widgets import tones
from rbforge_widgets.text import safe

_NAMES = {Outcome.OK: "ok", Outcome.MEMORY: "OUT OF MEMORY", Outcome.REFUSED: "NOT STARTED"}
_MILD = (Outcome.BLOCKED, Outcome.DENIED, Outcome.CANCELLED, Outcome.UNFINISHED)
_SENTENCES = {
    Outcome.OK: "It ran to its end.",
    Outcome.EXCEPTION: "It raised an error.",
    Outcome.TIMEOUT: "It ran out of time.",
    Outcome.MEMORY: "It ran out of memory.",
    Outcome.BLOCKED: "It was stopped at something that its grant does not allow.",
    Outcome.NOT_JSON: "It returned something that is not JSON.",
    Outcome.LIMIT: "It passed a limit and was stopped.",
    Outcome.CANCELLED: "It was cancelled.",
    Outcome.CRASHED: "Its process died.",
    Outcome.REFUSED: "It was not started.",
    Outcome.BAD_ARGUMENTS: "It was not started, because the arguments do not fit its schema.",
    Outcome.NOT_ADMITTED: "It was not started, because this version is not approved.",
    Outcome.DENIED: "It waited for a person, and was not allowed.",
    Outcome.NOT_APPLIED: "It was held, and its changes could not be made.",
    Outcome.UNFINISHED: "It has not ended: it is still running, or was killed.",
    Outcome.UNKNOWN: "Its worker was lost, so nobody knows what it did.",
}


def outcome_name(outcome: Outcome) -> str:
    return _NAMES.get(outcome) or outcome.replace("_", " ").upper()


def outcome_word(outcome: Outcome, *, is_held: bool = False) -> Content:
    return safe("WAITS FOR YOU" if is_held else outcome_name(outcome), _tone(outcome))


def outcome_sentence(outcome: Outcome, *, is_held: bool = False) -> Content:
    if is_held:
        return safe("It is held, and waits for you to allow or deny it in Review.", _tone(outcome))
    return safe(_SENTENCES.get(outcome) or f"It was {outcome.replace('_', ' ')}.", _tone(outcome))


def listed_arguments(run: Run, most: int) -> str:
    """The start of a run's arguments, for a list. An undo names the run that it took back."""
    # A listed run has only the start of its arguments, which may not parse.
    if run.kind is RunKind.UNDO and (undone := re.search(r"\d+", run.arguments or "")):
        return f"of run {undone[0]}"
    return (run.arguments or "")[:most]


def _tone(outcome: Outcome) -> str:
    return tones.GOOD if outcome is Outcome.OK else f"{tones.WARN} bold" if outcome in _MILD else tones.ALARM
