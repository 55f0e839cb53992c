"""Which alerts bear on a conversation's calls."""

from rbforge_core.conversations.records import MCP_HOST, CallAlert
from rbforge_core.ledger import Ledger


def standing_alert(ledger: Ledger, conversation_id: str) -> CallAlert | None:
    """An alert that nobody has dismissed. An agent and its subagents pass text on, so they share these."""
    sharing = ledger.conversations.family(conversation_id)
    if any(one.host == MCP_HOST for one in sharing):
        # A server does not see what its client has read, and any outside agent here may be that client.
        sharing += [
            one for one in ledger.conversations.with_alerts() if one.host != MCP_HOST and not one.goal_id
        ]
    return next(filter(None, (CallAlert.from_json(one.alert) for one in sharing)), None)
