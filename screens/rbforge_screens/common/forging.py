"""Writing or changing a tool in the user's editor, and forging what comes back."""

from collections.abc import Callable
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_screens.common.dialogs import Confirm
from rbforge_screens.common.editor import private_copy
from rbforge_screens.common.pane import Pane
from rbforge_screens.common.shell import ROUTE
from rbforge_widgets import tones
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import line

Result = dict[str, Any]

_CAUSE_SHOWN = 3000


def forge_in_editor(pane: Pane, fields: dict[str, Any] | None, then: Callable[[Result], object]) -> None:
    """Edit a proposal's `fields`, or a template if None. `then` gets the result if it was accepted.

    What comes back is checked and tried like any other proposal: editing never approves.
    """
    from rbforge_core.tools.proposal_files import editable, template

    suffix, text = template() if fields is None else editable(fields)
    _edit(pane, text, f"tool{suffix}", then, first=True)


def _edit(pane: Pane, before: str, file_name: str, then: Callable[[Result], object], *, first: bool) -> None:
    def refused(cause: str) -> None:
        about = [
            *text_view(cause, limit=_CAUSE_SHOWN),
            line(("Your text is kept for another edit. Closing this drops it.", tones.QUIET)),
        ]
        again = Confirm("Not forged. Edit it again?", about, verb="edit again")
        pane.ask(again, lambda _: _edit(pane, text, file_name, then, first=False))

    def finished(result: Result) -> None:
        if not result["ok"]:
            refused(result["error"])
            return
        pane.say(" ".join([f"{result['name']}: {result['message']}", *result["warnings"][:1]]), tones.GOOD)
        then(result)

    edited = pane.edit(before, file_name)
    text = before if edited is None else edited
    if edited is None:
        if not first:
            refused("The editor did not finish well.")
    elif first and text == before:
        pane.say("Nothing was changed, so nothing was forged.")
    else:
        pane.say("Checking and trying it…")
        pane.act(lambda: _forge(pane, text, file_name), finished, refused)


def _forge(pane: Pane, text: str, file_name: str) -> Result:
    from rbforge_core.tools.proposal_files import read_proposal

    with private_copy(text, file_name) as path:
        try:
            fields = read_proposal(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), file_name)) from None
    return pane.workspace.forge(fields | {"forged_by": ROUTE})
