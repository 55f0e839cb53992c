"""Answers the events that lead to a model call: records the results, and gives the stance block."""

import os
from collections.abc import Sequence

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.conversations.recording import ConversationLog
from rbforge_core.hosts.claude_hook.events import PROMPT, HookCall, HookEvent
from rbforge_core.hosts.claude_hook.session import HOST, path_setting, plain_name
from rbforge_core.hosts.claude_hook.transcript import endings
from rbforge_core.strand.host import StanceHost
from rbforge_core.strand.security import Passage, scan


def record(event: HookEvent, log: ConversationLog) -> None:
    """For `PostToolUseFailure`, since the batch that follows does not say which of its calls failed."""
    for call in event.calls:
        number = log.number_of(call.tool, call.arguments, call.key)
        log.finish(number, call.result, failed=call.failed, seconds=call.seconds)


def answer(event: HookEvent, log: ConversationLog) -> Json:
    if event.name == PROMPT:
        log.begin_turn()
    numbers = [log.number_of(call.tool, call.arguments, call.key) for call in event.calls]
    calls = [
        call._replace(failed=True) if log.has_failed(number) else call
        for number, call in zip(numbers, event.calls, strict=True)
    ]
    ended = endings(event._replace(calls=calls))
    calls = [call._replace(failed=ended[call.key].failed) if call.key in ended else call for call in calls]
    passages = [_first_passage(call, log) for call in calls]
    for number, call, passage in zip(numbers, calls, passages, strict=True):
        at = ended[call.key].at if call.key in ended else None
        log.finish(
            number, call.result, failed=call.failed, seconds=call.seconds, ended_at=at, passage=passage
        )
    try:
        host = _host(event)
        host.mask = log.mask
        block = host.turn(
            [call.result for call in calls],
            tool_fail=any(call.failed for call in calls) if calls else None,
            tool_latency=max((call.seconds for call in calls if call.seconds is not None), default=None),
        )
    except Exception:
        # Review must not depend on the strand: it lies in the workspace, where the agent can break it.
        _raise_alert(event, [passage for passage in passages if passage])
        raise
    _raise_alert(event, host.passages, host.strand, host.events)
    log.note_turn(host, numbers, alerted=any(passages))
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": block}}


def _first_passage(call: HookCall, log: ConversationLog) -> Passage | None:
    return next((passage._replace(text=log.mask(passage.text)) for passage in scan([call.result])), None)


def _host(event: HookEvent) -> StanceHost:
    name = plain_name(event.session)
    chosen = path_setting("PROBBIT_HOST_DIR")
    folder = os.path.join(event.project, chosen or ".probbit")
    strand, state = (os.path.join(folder, name + suffix) for suffix in (".strand", ".state.json"))
    # The user never named these, so a link that came with the project must not lead a write out of it.
    if link := next(filter(os.path.islink, (strand, state) if chosen else (folder, strand, state)), None):
        raise RefusedError(f"{link} is a link, so it is not written; PROBBIT_HOST_DIR can name a folder")
    persona = path_setting("PROBBIT_PERSONA")
    start = event.session[:8]
    labels = {"host": HOST, "session": f"#{start if start.isprintable() else name[:8]}"}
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
