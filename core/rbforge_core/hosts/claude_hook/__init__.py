"""The Claude Code hook: one process for each event, so it imports no more than that event needs."""

from rbforge_core.hosts.claude_hook.hook import main

__all__ = ["main"]
