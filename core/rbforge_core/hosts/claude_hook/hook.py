"""Reads one event, answers it, and tells the person of whatever went wrong."""

import json
import sys
import warnings

from rbforge_core.base.data import Json
from rbforge_core.base.errors import error_text
from rbforge_core.base.visible import visible
from rbforge_core.hosts.claude_hook import before_call
from rbforge_core.hosts.claude_hook.events import BEFORE_CALL, HookEvent, UnreadableCallError, read_event
from rbforge_core.hosts.claude_hook.session import conversation_log


def main(*, record_only: bool = False) -> int:
    """Always 0: any other status would disturb the host's turn, and 2 would block it.

    With `record_only`, a call's result is recorded, and its strand event is left to the batch that follows.
    """
    reply: Json = {}
    problems: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            if event := read_event():
                reply = _answer(event, problems, record_only)
        except UnreadableCallError as error:
            reply = before_call.denial(f"the call was denied because it cannot be read: {error}")
        except Exception as error:
            problems.insert(0, error_text(error))
    problems += [str(warning.message) for warning in caught]
    if problems:
        reply["systemMessage"] = _report(_joined(problems))
    try:
        if reply:
            # Unbuffered, so that a closed pipe fails here and not at exit, where it would change the status.
            with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
                stdout.write(f"{json.dumps(reply)}\n".encode())
    except OSError as error:
        _report(error_text(error))
    return 0


def _answer(event: HookEvent, problems: list[str], record_only: bool) -> Json:
    log = conversation_log(event, problems.append)
    if event.name == BEFORE_CALL:
        return before_call.answer(event, log)
    # The stance engine is imported only for the events that need it.
    from rbforge_core.hosts.claude_hook import after_calls

    if record_only:
        after_calls.record(event, log)
        return {}
    return after_calls.answer(event, log)


def _joined(problems: list[str]) -> str:
    """Problems read `what happened: cause`. Those that share a cause give it once."""
    by_cause: dict[str, list[str]] = {}
    for problem in dict.fromkeys(problems):
        effect, colon, cause = problem.partition(": ")
        by_cause.setdefault(colon + cause, []).append(effect)
    return "; ".join("; ".join(effects) + cause for cause, effects in by_cause.items())


def _report(problem: str) -> str:
    """Claude Code keeps stderr for its debug log, and shows the person only a `systemMessage`."""
    line = f"rbforge hook: {visible(problem, width=600)}"
    print(line, file=sys.stderr)
    return line
