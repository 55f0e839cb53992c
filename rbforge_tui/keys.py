"""From a key to its action, and from the actions on offer to the footer."""

import asyncio
import inspect
from collections.abc import Sequence
from contextlib import suppress

from textual.widget import Widget

from rbforge_screens.common.calls import cause_of
from rbforge_screens.common.foot import Hint
from rbforge_screens.common.shell import Shell
from rbforge_widgets import tones
from rbforge_widgets.actions import BoundAction, key_label

_PATIENCE = 2.0


async def settle(front: Widget) -> None:
    """Let `front` and its parts handle their messages, so that a key typed ahead acts on what came before.

    A key can change a part that does not have the focus, such as the tabs. Parts come before their parents,
    as messages do.
    """
    for node in (*front.walk_children(Widget, reverse=True), *front.ancestors_with_self):
        if isinstance(node, Widget) and node.message_queue_size:
            handled = asyncio.Event()
            if node.call_later(handled.set):
                with suppress(TimeoutError):
                    await asyncio.wait_for(handled.wait(), _PATIENCE)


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


def hints(offers: Sequence[BoundAction]) -> list[Hint]:
    """The footer's keys, best first. Help has the last rank, and the footer always keeps its last hint."""
    ranked = sorted((offer for offer in offers if offer.keys and offer.rank), key=lambda offer: offer.rank)
    return [Hint(key_label(offer.keys[0]), offer.label, offer.why_not() is None) for offer in ranked]
