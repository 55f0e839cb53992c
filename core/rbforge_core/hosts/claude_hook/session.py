"""A Claude Code session as a conversation in its project's ledger."""

import os
from collections.abc import Callable
from functools import cache

from rbforge_core.conversations.recording import ConversationLog, ConversationName
from rbforge_core.hosts.claude_hook.events import HookEvent
from rbforge_core.hosts.ledgers import database_for

HOST = "Claude Code"
# With the longest suffix of a strand's temporary files, this still fits a file name.
_LONGEST_NAME = 200


def conversation_log(event: HookEvent, warn: Callable[[str], None]) -> ConversationLog:
    session = plain_name(event.session)
    name = ConversationName(session, HOST, os.environ.get("PROBBIT_AGENT", ""))
    if event.agent_id:
        name = ConversationName(f"{session}.{plain_name(event.agent_id)}", HOST, event.agent_type, session)
    memory = os.path.join(event.project, path_setting("RBFORGE_MEMORY") or "memory.rbmem")
    return ConversationLog(cache(lambda: database_for(memory, session)), name, warn)


def plain_name(text: str) -> str:
    return "".join(
        mark if mark.isascii() and (mark.isalnum() or mark == "-") else "_" for mark in text[:_LONGEST_NAME]
    )


def path_setting(variable: str) -> str:
    return os.path.expanduser(os.environ.get(variable, ""))
