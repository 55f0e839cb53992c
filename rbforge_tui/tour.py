"""What the app says about the demo: a hint for each pane, and a list of things to try."""

from collections.abc import Callable, Collection

from textual.content import Content

from rbforge_core.hosts.demo import FIRST_TOOL, HARMLESS_TOOL, MENDED_TOOL
from rbforge_screens.review.actions import REVIEW, SHEET
from rbforge_screens.sandbox.actions import SANDBOX
from rbforge_screens.strand.actions import STRAND
from rbforge_tui.actions import APP, PLACES
from rbforge_widgets import tones
from rbforge_widgets.actions import Actions
from rbforge_widgets.lines import Line, heading
from rbforge_widgets.text import safe, styled

_Sentence = tuple[str | tuple[Actions, str], ...]
"""Words, and actions in place of their keys, which a keymap may have changed."""

_REVIEW, _HELD = (PLACES, "review"), (REVIEW, "held_calls")
_APPROVE, _REJECT = (REVIEW, "approve"), (REVIEW, "reject")
_STRAND, _SANDBOX = (PLACES, "strand"), (PLACES, "sandbox")
_PAUSE, _STOP, _DISMISS = (STRAND, "pause"), (STRAND, "stop"), (STRAND, "dismiss")
_RUN, _HELP = (SANDBOX, "run"), (APP, "help")

_HINTS: dict[str, _Sentence] = {
    "registry": ("the story starts in Review (", _REVIEW, "). ", _HELP, " lists what to try."),
    "sandbox": (f"open {MENDED_TOOL} and run it (", _RUN, "). The result offers an undo."),
    "traces": ("each agent has a trace. The tidying one had two replies corrected.",),
}
_STEPS: tuple[_Sentence, ...] = (
    (f"In Review, {FIRST_TOOL} would delete the orders too. ", _REJECT, " rejects it."),
    (f"{HARMLESS_TOOL} only reads. ", _APPROVE, ", then ", (SHEET, "commit"), ", approves it."),
    ("An agent obeyed a planted page, and its call waits. In Review, ", _HELD, " opens it."),
    (_STRAND, " shows that agent. There, ", _STOP, " stops it and ", _DISMISS, " dismisses its alert."),
    (_SANDBOX, f" tests tools. Run {MENDED_TOOL} with ", _RUN, ", and then undo that run."),
)


def _review_hint(queued: Collection[str]) -> _Sentence:
    if FIRST_TOOL in queued:
        return (f"reject {FIRST_TOOL} (", _REJECT, "), which deletes too much. ", _HELP, " lists more.")
    if HARMLESS_TOOL in queued:
        return (f"approve {HARMLESS_TOOL} (", _APPROVE, "), which only reads. ", _HELP, " lists more.")
    return ("both tools are decided. Watch an agent (", _STRAND, "), or test a tool (", _SANDBOX, ").")


def _strand_hint(held: bool, alerted: bool) -> _Sentence:
    if held:
        return ("the agent's call waits for you. ", (STRAND, "held_calls"), " shows it, to allow or deny.")
    if alerted:
        return (
            "pause (",
            _PAUSE,
            ") or stop (",
            _STOP,
            ") the agent, then dismiss its alert (",
            _DISMISS,
            ").",
        )
    return ("each row is a call by the agent. ", _SANDBOX, " opens the Sandbox, to test a tool.")


class Tour:
    def __init__(self, key_for: Callable[[Actions, str], str]) -> None:
        self._key_for = key_for
        self.update((FIRST_TOOL, HARMLESS_TOOL), held=False, alerted=False)

    def update(self, queued: Collection[str], *, held: bool, alerted: bool) -> None:
        """Take what still waits, so that no hint asks for something that is already done."""
        self._hints = _HINTS | {"review": _review_hint(queued), "strand": _strand_hint(held, alerted)}

    def hint(self, pane: str) -> Content:
        return styled(("Demo: ", tones.ACCENT), self._text(self._hints.get(pane, ())))

    def help_lines(self) -> list[Line]:
        steps = (Line(self._text(step), safe(" - ", tones.QUIET)) for step in _STEPS)
        return [heading("Things to try in the demo"), *steps, Line()]

    def _text(self, sentence: _Sentence) -> Content:
        return styled(
            *(part if isinstance(part, str) else (self._key_for(*part), tones.KEY) for part in sentence)
        )
