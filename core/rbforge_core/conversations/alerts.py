"""Which alerts bear on a conversation's calls."""

from rbforge_core.conversations.records import MCP_HOST, CallAlert
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.conversations import ConversationRow


def standing_alert(ledger: Ledger, conversation_id: str) -> CallAlert | None:
    """An alert that nobody has dismissed, and that holds this conversation's calls."""
    source = alert_source(ledger, conversation_id)
    return CallAlert.from_json(source.alert) if source else None


def alert_source(ledger: Ledger, conversation_id: str) -> ConversationRow | None:
    """Whose alert that is. An agent and its subagents pass text on, so they share their alerts."""
    sharing = ledger.conversations.family(conversation_id)
    if any(one.host == MCP_HOST for one in sharing):
        # A server does not see what its client has read, and any outside agent here may be that client.
        sharing += [
            one for one in ledger.conversations.with_alerts() if one.host != MCP_HOST and not one.goal_id
        ]
    return next((one for one in sharing if one.alert), None)
