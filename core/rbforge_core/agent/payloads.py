"""Event payloads as typed records. A payload may come from a damaged file, so wrong values read as empty."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from rbforge_core.base.data import Json
from rbforge_core.guardrails import Budget, Nudge, ToolCall

R = TypeVar("R")


class ToolFacts(NamedTuple):
    description: str
    schema: Json
    category: str | None
    dependencies: tuple[str, ...]


class OutputAlert(NamedTuple):
    text: str
    rule: str
    why: str


class RequiredSteps(NamedTuple):
    done: tuple[str, ...]
    pending: tuple[str, ...]


class GoalPayload(NamedTuple):
    goal: str
    settings: Json
    guardrails: Json


class StartPayload(NamedTuple):
    model: str
    settings: Json
    resumed: bool
    worker: str | None


class PausedPayload(NamedTuple):
    strand: str


class StancePayload(NamedTuple):
    strand: str | None
    event: int | None
    head: str | None
    block: str


class NoticePayload(NamedTuple):
    """Trouble with the model server. The other fields say what holds for the rest of the run."""

    message: str
    history_limit: int | None
    tools_in_prompt: bool


class ToolsPayload(NamedTuple):
    added: dict[str, ToolFacts]
    removed: tuple[str, ...]


class VerdictPayload(NamedTuple):
    """A `guardrail` event or a guardrail trace's `check`. `reply` has `text` or `calls`, as it came."""

    action: str
    reply: Json
    content: str
    calls: tuple[ToolCall, ...]
    call_ids: tuple[str, ...]
    state: Json
    reason: str
    nudge: Nudge | None
    cut_off: bool
    clipped: bool
    syntaxes: tuple[str, ...]
    repairs: tuple[str, ...]
    ignored: tuple[str, ...]
    steps: RequiredSteps
    counters: dict[str, Budget]
    reasoning: Json
    """What the server needs back: the fields for the `message`, and a list of those for its `calls`."""
    fault: str

    @property
    def reply_text(self) -> str:
        return text_of(self.reply.get("text"))

    @property
    def reply_calls(self) -> tuple[ToolCall, ...]:
        return _calls(self.reply.get("calls"))


class ActionPayload(NamedTuple):
    """A call that is about to run. For a reply without calls, `name` is None."""

    id: str | None
    name: str | None
    arguments: Any


class OutputPayload(NamedTuple):
    tool_call_id: str
    name: str
    output: Json
    ok: bool
    duration_ms: float | None
    alert: OutputAlert | None
    interrupted: bool

    @property
    def failed(self) -> bool:
        return not self.ok or (self.name == "exec" and self.output.get("code") != 0)


class EndPayload(NamedTuple):
    reason: str
    details: str
    warnings: tuple[str, ...]
    head: str | None


PAYLOADS: dict[str, Any] = {
    "goal": GoalPayload,
    "start": StartPayload,
    "paused": PausedPayload,
    "stance": StancePayload,
    "tools": ToolsPayload,
    "notice": NoticePayload,
    "guardrail": VerdictPayload,
    "action": ActionPayload,
    "tool_output": OutputPayload,
    "termination": EndPayload,
}


def read_as(kind: Callable[..., R], value: object) -> R:
    """A record from a JSON object, whatever shape that has. Unknown keys are ignored."""
    values = object_of(value)
    return kind(*[read(values.get(name)) for name, read in _fields(kind)])


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def object_of(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def names_of(value: object) -> tuple[str, ...]:
    return tuple(item for item in list_of(value) if isinstance(item, str)) if value else ()


def count_of(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 10**12 else None


def _calls(value: object) -> tuple[ToolCall, ...]:
    return tuple(read_as(ToolCall, call) for call in list_of(value))


def _budgets(value: object) -> dict[str, Budget]:
    budgets = {}
    for name, counter in object_of(value).items():
        used, limit = count_of(object_of(counter).get("used")), count_of(object_of(counter).get("limit"))
        if used is not None and limit is not None:
            budgets[name] = Budget(used, limit)
    return budgets


_READERS: dict[object, Callable[[Any], Any]] = {
    Any: lambda value: value,
    str: text_of,
    str | None: lambda value: value if isinstance(value, str) else None,
    bool: lambda value: value is True,
    int: lambda value: count_of(value) or 0,
    int | None: count_of,
    float | None: lambda value: value if isinstance(value, int | float) and 0 <= value < 1e12 else None,
    Json: object_of,
    tuple[str, ...]: names_of,
    tuple[ToolCall, ...]: _calls,
    dict[str, Budget]: _budgets,
    dict[str, ToolFacts]: lambda tools: {name: read_as(ToolFacts, tools[name]) for name in object_of(tools)},
    RequiredSteps: lambda value: read_as(RequiredSteps, value),
    OutputAlert | None: lambda value: read_as(OutputAlert, value) if value else None,
    Nudge | None: lambda value: read_as(Nudge, value) if object_of(value) else None,
}


@cache
def _fields(kind: type) -> list[tuple[str, Callable[[Any], Any]]]:
    return [(name, _READERS[annotation]) for name, annotation in kind.__annotations__.items()]
