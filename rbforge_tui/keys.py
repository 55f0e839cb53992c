"""From a key to its action, and from the actions on offer to the footer."""

import inspect
from collections.abc import Sequence

from rbforge_screens.common.calls import cause_of
from rbforge_screens.common.shell import Shell
from rbforge_screens.common.status_bar import KeyHint
from rbforge_widgets import tones
from rbforge_widgets.actions import BoundAction, key_label


async def run(offer: BoundAction, shell: Shell) -> None:
    """Run an action to its end, or say why it is disabled."""
    if why_not := offer.why_not():
        shell.say(f"Cannot {offer.label.rstrip('….')}: {why_not}.", tones.WARN)
        return
    try:
        if inspect.isawaitable(running := offer.run()):
            await running
    except Exception as error:
        # One action's failure must not cost the user the drafts in other panes.
        shell.say(cause_of(error, shell), tones.BAD)


def hints(offers: Sequence[BoundAction]) -> list[KeyHint]:
    """The footer's keys, best first. Help has the last rank, and the footer always keeps its last hint."""
    ranked = sorted((offer for offer in offers if offer.keys and offer.rank), key=lambda offer: offer.rank)
    return [KeyHint(key_label(offer.keys[0]), offer.label, offer.why_not() is None) for offer in ranked]
