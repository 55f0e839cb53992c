"""Answers `PreToolUse`. With no objection there is no answer, so Claude Code's own rules still apply."""

import json
import os
import signal
import time
from contextlib import suppress

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.files import read_text
from rbforge_core.base.limits import Limit
from rbforge_core.conversations.recording import ConversationLog
from rbforge_core.hosts.claude_hook.events import BEFORE_CALL, HookEvent

# What Claude Code allows a command hook that names no timeout.
_HOST_SECONDS = 600
# The ledger's longest wait for a lock, and some more.
_MARGIN_SECONDS = 70
_SETTINGS_FILES = ("settings.json", "settings.local.json")


def answer(event: HookEvent, log: ConversationLog) -> Json:
    try:
        refusal = _refusal(event, log)
    except Exception as error:
        # Claude Code runs the call if the hook merely fails.
        return denial(f"the call was denied because rbforge's hook failed: {error_text(error)}")
    return denial(refusal) if refusal else {}


def denial(reason: str) -> Json:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": f"rbforge: {reason}"}
    return {"hookSpecificOutput": {"hookEventName": BEFORE_CALL, **decision}}


def _refusal(event: HookEvent, log: ConversationLog) -> str:
    [call], host = event.calls, os.getppid()
    # Bash is not the only tool that takes a command line: PowerShell and Monitor do too.
    command = call.arguments.get("command") if isinstance(call.arguments, dict) else None
    if isinstance(command, str) and "rbforge" in command:
        from rbforge_core.hosts.deciding_commands import deciding_command

        if found := deciding_command(command):
            refusal = f"the call was denied because only a person may run `rbforge {found}`"
            log.refuse(call.tool, call.arguments, call.key, refusal)
            return refusal
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _frame: signals.append(received))
    began = time.monotonic()
    return log.gate(
        call.tool,
        call.arguments,
        key=call.key,
        is_wanted=lambda: not signals and os.getppid() == host,
        longest_wait=lambda: _seconds_to_answer(event.project) - (time.monotonic() - began),
    ).refusal


def _seconds_to_answer(project: str) -> float:
    """Less than the hook's timeout, because a hook that times out lets the call run."""
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    timeouts = []
    for folder in (os.path.join(project, ".claude"), home):
        for name in _SETTINGS_FILES:
            with suppress(RBForgeError, OSError, ValueError, LookupError, TypeError, AttributeError):
                settings = json.loads(read_text(os.path.join(folder, name), Limit.DOCUMENT))
                hooks = [hook for group in settings["hooks"][BEFORE_CALL] for hook in group.get("hooks", ())]
                ours = [hook for hook in hooks if "hook claude-code" in hook.get("command", "")]
                timeouts += [float(hook.get("timeout", _HOST_SECONDS)) for hook in ours]
    timeout = min(timeouts, default=_HOST_SECONDS)
    return timeout - min(_MARGIN_SECONDS, timeout / 2)
