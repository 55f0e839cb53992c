"""From a key to its action, and from the actions on offer to the footer."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from textual.dom import DOMNode
from textual.widget import Widget

from rbforge_screens.common.foot import Hint
from rbforge_widgets.actions import Offer, key_label

_PATIENCE = 2.0


async def settle(chain: Sequence[DOMNode]) -> None:
    """Let each widget in `chain` handle its messages, so that a key typed ahead acts on what came before."""
    for node in chain:
        if isinstance(node, Widget) and node.message_queue_size:
            handled = asyncio.Event()
            if node.call_later(handled.set):
                with suppress(TimeoutError):
                    await asyncio.wait_for(handled.wait(), _PATIENCE)


def hints(offers: Sequence[Offer]) -> list[Hint]:
    """The footer's keys, best first. Help has the last rank, and the footer always keeps its last hint."""
    ranked = sorted(
        (one for one in offers if one.action.footer and one.keys), key=lambda one: one.action.footer
    )
    return [Hint(key_label(one.keys[0]), one.action.label, one.why_not() is None) for one in ranked]
