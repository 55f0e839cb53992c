"""What the app says about the demo: a hint for each pane, and a list of things to try."""

from collections.abc import Callable

from textual.content import Content

from rbforge_core.hosts.demo import FIRST_TOOL, HARMLESS_TOOL, MENDED_TOOL
from rbforge_screens.review.actions import REVIEW, SHEET
from rbforge_screens.sandbox.actions import SANDBOX
from rbforge_tui.actions import APP, PLACES
from rbforge_widgets import tones
from rbforge_widgets.actions import Actions
from rbforge_widgets.lines import Line, heading
from rbforge_widgets.text import safe, styled

_Sentence = tuple[str | tuple[Actions, str], ...]
"""Words, and actions in place of their keys, which a keymap may have changed."""

_REVIEW, _HELD = (PLACES, "review"), (REVIEW, "held_calls")
_APPROVE, _REJECT = (REVIEW, "approve"), (REVIEW, "reject")
_RUN, _HELP = (SANDBOX, "run"), (APP, "help")

_HINTS: dict[str, _Sentence] = {
    "registry": ("the story starts in Review (", _REVIEW, "). ", _HELP, " lists what to try."),
    "review": (
        f"reject {FIRST_TOOL} (",
        _REJECT,
        f"), approve {HARMLESS_TOOL} (",
        _APPROVE,
        "). ",
        _HELP,
        " lists more.",
    ),
    "sandbox": (f"open {MENDED_TOOL} and run it (", _RUN, "). The result offers an undo."),
    "traces": ("each agent has a trace. The tidying one had two replies corrected.",),
    "strand": ("a planted page raises an alert, and the agent's next call waits for you.",),
}
_STEPS: tuple[_Sentence, ...] = (
    (f"In Review, {FIRST_TOOL} would delete the orders too. ", _REJECT, " rejects it."),
    (f"{HARMLESS_TOOL} only reads. ", _APPROVE, ", then ", (SHEET, "commit"), ", approves it."),
    ("An agent obeyed a planted page, and its call waits. In Review, ", _HELD, " opens it."),
    ((PLACES, "strand"), " shows that agent's calls, and the alert that held the last one."),
    ((PLACES, "sandbox"), f" tests tools. Run {MENDED_TOOL} with ", _RUN, ", and then undo that run."),
)


class Tour:
    def __init__(self, key_for: Callable[[Actions, str], str]) -> None:
        self._key_for = key_for

    def hint(self, pane: str) -> Content:
        return styled(("Demo: ", tones.ACCENT), self._text(_HINTS.get(pane, ())))

    def help_lines(self) -> list[Line]:
        steps = (Line(self._text(step), safe(" - ", tones.QUIET)) for step in _STEPS)
        return [heading("Things to try in the demo"), *steps, Line()]

    def _text(self, sentence: _Sentence) -> Content:
        return styled(
            *(part if isinstance(part, str) else (self._key_for(*part), tones.KEY) for part in sentence)
        )
