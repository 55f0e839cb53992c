"""The sentence that opens the pane: what happened, and whether anything needs the person."""

from collections.abc import Callable, Sequence

from textual.content import Content

from rbforge_core.conversations.records import Conversation, ConversationState
from rbforge_screens.log_viewer.panel import NOTICE
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.text import counted, safe, styled

_PLANTED = "It may have read planted instructions"
Hint = Callable[[str, str], Content]


def sentence(snapshot: StrandSnapshot, everyone: Sequence[Conversation], hint: Hint) -> Content:
    """The most urgent thing comes first. `hint(verb, words)` gives an action's key followed by the words."""
    conversation, overview = snapshot.conversation, snapshot.overview
    others = [
        one for one in everyone if not conversation or one.conversation_id != conversation.conversation_id
    ]
    if conversation and conversation.held:
        waits = "A call waits" if conversation.held == 1 else f"{conversation.held} calls wait"
        return styled((f"{waits} for you.", NOTICE), " Press ", hint("held_calls", "to allow or deny it."))
    if conversation and conversation.state == ConversationState.STOPPED:
        stopped = ("This agent is stopped", NOTICE)
        if conversation.alert:
            keys = [hint("resume", "resumes it"), hint("dismiss", "dismisses the alert")]
            return styled(stopped, ": calls are denied. ", Content(", ").join(keys), ".")
        return styled(stopped, ", so every call is denied. Press ", hint("resume", "to resume it."))
    if conversation and conversation.state == ConversationState.PAUSED:
        paused = ("This agent is paused", NOTICE)
        return styled(paused, ": its next call will wait for you. Press ", hint("resume", "to resume it."))
    if conversation and conversation.alert:
        keys = [hint("pause", "pauses it"), hint("stop", "stops it"), hint("dismiss", "dismisses")]
        return styled((f"{_PLANTED}.", tones.ALARM), " ", Content(", ").join(keys), ".")
    if overview.origin and (overview.broken or snapshot.lacks_head):
        return safe(
            "This strand was altered or damaged after it was written. Do not rely on it.", tones.ALARM
        )
    return styled(_happened(snapshot), " ", _needs(snapshot, others, hint))


def _happened(snapshot: StrandSnapshot) -> str:
    if conversation := snapshot.conversation:
        return f"This agent has made {counted(conversation.calls, 'call')}."
    return f"This agent has taken {counted(snapshot.overview.events, 'turn')}."


def _needs(snapshot: StrandSnapshot, others: Sequence[Conversation], hint: Hint) -> Content:
    if any(one.held for one in others):
        return styled(("Another's call waits: ", NOTICE), hint("held_calls", "shows it."))
    if any(one.alert for one in others):
        return safe("Another agent has an alert.", tones.ALARM)
    if not snapshot.conversation and snapshot.alert and snapshot.alert.entry.row.alert:
        return safe(f"{_PLANTED}.", tones.ALARM)
    return safe("Nothing needs you.")
