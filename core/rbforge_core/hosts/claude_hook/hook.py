"""Logs a hook event to its session's strand and answers with the stance block."""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from rbforge_core.base.errors import InputError, RBForgeError, RefusedError, error_text
from rbforge_core.base.visible import visible
from rbforge_core.hosts.claude_hook.events import HookEvent, read_event
from rbforge_core.strand.host import StanceHost
from rbforge_core.strand.security import Passage, scan

# With the longest suffix of a strand's temporary files, this still fits a file name.
_LONGEST_NAME = 200


def main() -> int:
    """Always 0: any other status would disturb the host's turn, and 2 would block it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        problems = []
        try:
            if event := read_event():
                _answer(event)
        except Exception as error:
            problems.append(error_text(error))
    if problems := problems + [str(warning.message) for warning in caught]:
        print(f"rbforge hook: {visible('; '.join(problems), width=600)}", file=sys.stderr)
    return 0


def _answer(event: HookEvent) -> None:
    try:
        host = _host(event)
        host.mask = partial(_masked, event)
        block = host.turn(event.results, tool_fail=event.failed, tool_latency=event.seconds)
    except Exception:
        # Review must not depend on the strand: it lies in the workspace, where the agent can break it.
        _raise_alert(event, [one._replace(text=_masked(event, one.text)) for one in scan(event.results)[:1]])
        raise
    _raise_alert(event, host.passages, host.strand, host.events)
    reply = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": block}}
    # Unbuffered, so that a closed pipe fails here and not at exit, where it would change the status.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        stdout.write(f"{json.dumps(reply)}\n".encode())


def _host(event: HookEvent) -> StanceHost:
    name = "".join(
        mark if mark.isascii() and (mark.isalnum() or mark == "-") else "_"
        for mark in event.session[:_LONGEST_NAME]
    )
    chosen = _path_setting("PROBBIT_HOST_DIR")
    folder = os.path.join(event.project, chosen or ".probbit")
    strand, state = (os.path.join(folder, name + suffix) for suffix in (".strand", ".state.json"))
    # The user never named these, so a link that came with the project must not lead a write out of it.
    if link := next(filter(os.path.islink, (strand, state) if chosen else (folder, strand, state)), None):
        raise RefusedError(f"{link} is a link, so it is not written; PROBBIT_HOST_DIR can name a folder")
    persona = _path_setting("PROBBIT_PERSONA")
    start = event.session[:8]
    labels = {"host": "Claude Code", "session": f"#{start if start.isprintable() else name[:8]}"}
    if agent := os.environ.get("PROBBIT_AGENT"):
        labels["agent"] = agent
    return StanceHost(
        os.path.join(event.project, persona) if persona else None,
        seed=_seed(),
        state=state,
        strand=strand,
        clock="saved",
        labels=labels,
    )


def _masked(event: HookEvent, passage: str) -> str:
    """Without the private arguments of forged tools. Only an alert pays for opening the ledger."""
    calls = [(name.split("__", 2)[-1], given) for name, given in event.calls if name.startswith("mcp__")]
    memory = os.path.join(event.project, _path_setting("RBFORGE_MEMORY") or "memory.rbmem")
    if not (calls and os.path.exists(memory)):
        return passage
    from rbforge_core.guardrails.private_calls import PrivateCalls
    from rbforge_core.workspace import Workspace

    private = PrivateCalls(Workspace(memory).toolbox("hook").schema_of)
    # The alert must be raised even if no schema can be read, so it then goes without its text.
    with suppress(RBForgeError, OSError):
        for name, given in calls:
            private.learn(name, given)
        return str(private.values.mask(passage))
    return "(the passage was not kept)"


def _path_setting(variable: str) -> str:
    return os.path.expanduser(os.environ.get(variable, ""))


def _seed() -> int | None:
    setting = os.environ.get("PROBBIT_SEED", "").strip()
    if setting and not setting.isdecimal():
        raise InputError(f"PROBBIT_SEED must be a whole number, not {setting!r}")
    return int(setting) if setting else None


def _raise_alert(
    event: HookEvent, passages: Sequence[Passage], strand: str | None = None, number: int | None = None
) -> None:
    if passages:
        from rbforge_core.hosts import alerts

        alerts.record_or_warn(event.project, alerts.Alert(passages[0].text, strand, number))
