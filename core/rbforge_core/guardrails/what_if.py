"""Replaying recorded replies under other settings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.guardrails.facade import Guardrails
from rbforge_core.guardrails.replies import calls_from_json, reply_from_dict

TraceEntry = Mapping[str, Any]


@dataclass(frozen=True)
class Replayed:
    """A recorded check beside the verdict that the other settings give, both in the form of a trace."""

    recorded: TraceEntry
    verdict: TraceEntry
    differs: bool
    hypothetical: bool
    """An earlier verdict differed, so the model would not have sent this reply."""


def replay(entries: Iterable[TraceEntry], **changes: Any) -> Iterator[Replayed]:
    """One result for each check in one conversation. `changes` are keywords of `Guardrails`.

    Nothing is run: the recording alone says which calls succeeded.
    """
    entries = iter(entries)
    first = next(entries, {})
    if first.get("type") != "settings":
        raise InputError("this conversation cannot be replayed: it does not start with its settings")
    guardrails = Guardrails.from_settings(first.get("settings", {}), **changes)
    diverged = now_blocked = False
    for entry in entries:
        match entry.get("type"):
            case "check":
                verdict = _verdict(guardrails, entry)
                differs = _outcome(verdict) != _outcome(entry)
                yield Replayed(entry, verdict, differs, diverged)
                diverged = diverged or differs
                now_blocked = differs and verdict["action"] != "execute"
            case "record" if not now_blocked:
                guardrails.record(calls_from_json(entry.get("calls")))
            case "tools":
                tools = {**entry, **changes}
                guardrails.set_tools(tools.get("tool_names", ()), tools.get("schemas"))
            case "state":
                guardrails.restore(entry.get("state", {}))


def _verdict(guardrails: Guardrails, entry: TraceEntry) -> TraceEntry:
    if entry.get("clipped"):
        return entry  # the reply was too long to record, so its verdict stands
    result = guardrails.check(reply_from_dict(entry.get("reply")), cut_off=bool(entry.get("cut_off")))
    assert result.verdict
    return result.verdict.to_dict()


def _outcome(verdict: TraceEntry) -> tuple[object, ...]:
    """What the loop would do. The wording of a nudge is left out: a `retry_nudge` is not recorded."""
    nudge, action = verdict.get("nudge"), verdict.get("action")
    told = (nudge.get("kind"), nudge.get("tier")) if isinstance(nudge, Mapping) else None
    return action, told, verdict.get("calls") if action == "execute" else None
