"""What a check decides, and the record of why."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from rbforge_core.guardrails.replies import Reply, ToolCall, reply_to_dict

CheckAction = Literal["execute", "retry", "tool_error", "step_blocked", "fatal"]


@dataclass(frozen=True)
class Nudge:
    """A message that tells the model how to put its reply right."""

    role: str
    content: str
    kind: str
    tier: int = 0


@dataclass(frozen=True)
class Budget:
    """A counter and the most that it may reach."""

    used: int
    limit: int

    @property
    def spent(self) -> bool:
        return self.used > self.limit


@dataclass(frozen=True)
class ParsedReply:
    """What was made of a reply, whether or not it may run."""

    calls: tuple[ToolCall, ...] = ()
    syntaxes: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """Why call-like text was passed over."""


@dataclass(frozen=True)
class Verdict:
    """All there is to know about one check."""

    reply: Reply
    cut_off: bool
    reading: ParsedReply
    action: CheckAction
    nudge: Nudge | None
    reason: str | None
    steps_done: tuple[str, ...]
    steps_pending: tuple[str, ...]
    counters: Mapping[str, Budget]

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON values, as a trace holds it."""
        return {
            "reply": reply_to_dict(self.reply),
            "cut_off": self.cut_off,
            "syntaxes": list(self.reading.syntaxes),
            "repairs": list(self.reading.repairs),
            "ignored": list(self.reading.ignored),
            "calls": [call.to_dict() for call in self.reading.calls],
            "action": self.action,
            "nudge": asdict(self.nudge) if self.nudge else None,
            "reason": self.reason,
            "steps": {"done": list(self.steps_done), "pending": list(self.steps_pending)},
            "counters": {name: asdict(budget) for name, budget in self.counters.items()},
        }


@dataclass(frozen=True)
class CheckResult:
    """What the loop is to do: run `tool_calls`, send `nudge`, or stop for `reason`."""

    action: CheckAction
    tool_calls: list[ToolCall] | None = None
    nudge: Nudge | None = None
    reason: str | None = None
    verdict: Verdict | None = field(default=None, compare=False, repr=False)
    """Always set by `Guardrails.check`."""
