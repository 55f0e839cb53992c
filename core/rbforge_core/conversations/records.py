"""What is known of a conversation and its calls."""

import json
from enum import StrEnum
from typing import Any, NamedTuple

from rbforge_core.base.data import Json

MCP_HOST = "MCP"
STOPPED = "a person stopped this conversation, so no tool call runs until they resume it; end your turn"


class ConversationState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    """Each call is held."""
    STOPPED = "stopped"
    """Each call is denied."""


class CallOutcome(StrEnum):
    HELD = "held"
    RUNNING = "running"
    OK = "ok"
    FAILED = "failed"
    DENIED = "denied"
    CANCELLED = "cancelled"
    """Its caller gave up or died while it was held."""
    UNKNOWN = "unknown"
    """The conversation went on, and its host never reported how the call ended."""


class CallAlert(NamedTuple):
    """The text that set off the security sense, and the number of the call that returned it, if any did."""

    text: str
    rule: str
    why: str
    at: str
    call: int | None

    @classmethod
    def from_json(cls, text: str | None) -> "CallAlert | None":
        return cls(**json.loads(text)) if text else None

    def to_json(self) -> str:
        return json.dumps(self._asdict())


class CallSummary(NamedTuple):
    """A call without its large values. `number` counts from 1 in its conversation."""

    conversation_id: str
    number: int
    tool: str
    main_argument: str
    outcome: CallOutcome
    started_at: str
    seconds: float | None
    event: int | None
    """The strand event that was taken from its result."""
    step: int | None
    """The goal's step, for the built-in agent."""
    run_id: int | None
    """The run that it made, if it called a forged tool."""
    alert: CallAlert | None
    revision: int
    """The conversation's revision when this call last changed."""

    @property
    def trace_step(self) -> int:
        """The number that every pane shows for it: its goal's step, or else its own number."""
        return self.step or self.number

    def __str__(self) -> str:
        took = "" if self.seconds is None else f" {self.seconds:.1f} s"
        return f"{self.tool} {self.main_argument}".rstrip() + f"  {self.outcome}{took}"

    def to_dict(self) -> Json:
        return self._asdict() | {"alert": self.alert._asdict() if self.alert else None}


class CallDetail(NamedTuple):
    """Private values are masked, and long ones are cut. A denied call's result is the reason."""

    summary: CallSummary
    arguments: Any
    result: Any


class Conversation(NamedTuple):
    conversation_id: str
    host: str
    """Such as `Claude Code` or `LangChain`."""
    title: str
    """The start of the goal, a subagent's type or an MCP client's name. It may be empty."""
    parent_id: str | None
    """Set for a subagent."""
    goal_id: str | None
    """Set for the built-in agent, whose trace is that goal's."""
    state: ConversationState
    """A subagent is also paused or stopped while its parent is."""
    started_at: str
    updated_at: str
    first_call: int
    """The ledger's limit drops the oldest calls. Those from `first_call` to `calls` are all there."""
    calls: int
    revision: int
    """Grows whenever a call is added or changed."""
    strand: str | None
    event: int | None
    head: str | None
    alert: CallAlert | None
    """The latest alert, until a person dismisses it."""
    last_call: CallSummary | None
    held: int
    """How many of its calls wait for a person."""

    @property
    def name(self) -> str:
        """Such as `Claude Code subagent: Explore`. Without a title, the start of its id tells it apart."""
        host = f"{self.host} subagent" if self.parent_id else self.host
        short_id = self.conversation_id.removeprefix(self.parent_id or "")[:8]
        return f"{host}: {self.title}" if self.title else f"{host} {short_id}"

    @property
    def numbers(self) -> range:
        """Those of the calls that the ledger still has."""
        return range(self.first_call, self.calls + 1)

    def to_dict(self) -> Json:
        return self._asdict() | {
            "alert": self.alert._asdict() if self.alert else None,
            "last_call": self.last_call.to_dict() if self.last_call else None,
        }


class HoldCause(StrEnum):
    PAUSED = "paused"
    ASK = "ask"
    """Its tool was approved with `--ask`."""
    ALERT = "alert"
    REQUEST = "request"
    """It is running, and wants to send a request that changes something."""


class HoldStatus(StrEnum):
    WAITING = "waiting"
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
