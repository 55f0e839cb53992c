"""A step: one reply, the verdict on it and what ran. A forge row and a bad line take the same form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from rbforge_core.base.data import Json
from rbforge_core.guardrails import Budget, Nudge
from rbforge_core.traces import marks
from rbforge_core.traces.records import (
    TraceKind,
    TraceRecord,
    count_of,
    list_of,
    names_of,
    object_of,
    repairs_of,
    text_of,
)


@dataclass(frozen=True)
class StepCall:
    """`ok` is None if the call did not run, or the trace does not say how it went."""

    name: str
    arguments: Any
    ok: bool | None = None
    output: Json | None = None
    duration_ms: float | None = None
    alert: Json | None = None

    @property
    def run_id(self) -> int | None:
        return count_of((self.output or {}).get("run_id"))

    @property
    def tool(self) -> str:
        """The tool that it is about: the one that it forges or runs by name, else its own."""
        named = self.name in ("forge_tool", "run_forged_tool")
        return (text_of(object_of(self.arguments).get("name")) if named else "") or self.name

    @property
    def tool_arguments(self) -> Json | None:
        """What `tool` was given, or for a forge, tested with."""
        key = {"forge_tool": "expected_args", "run_forged_tool": "arguments"}.get(self.name)
        given = object_of(self.arguments).get(key) if key else self.arguments
        return given if isinstance(given, dict) else None


@dataclass(frozen=True)
class TraceStep:
    kind: TraceKind | Literal["bad"]
    number: int | None
    """Its number in the trace's addresses. A bad line has none."""
    line: int | None = None
    mark: int = 0
    conversation: str = ""
    turn: int | None = None
    """Its number in its goal, which a file of several goals does not keep."""
    at: str = ""
    action: str = ""
    """The verdict, or a forge row's event. Empty if it was not recorded."""
    reason: str = ""
    reply: Json = field(default_factory=dict)
    """`text` or `calls`, as it came. For a bad line, `text` is its start."""
    content: str = ""
    cut_off: bool = False
    clipped: bool = False
    syntaxes: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    calls: tuple[StepCall, ...] = ()
    nudge: Nudge | None = None
    steps_done: tuple[str, ...] = ()
    steps_pending: tuple[str, ...] = ()
    """As they were at the verdict, before the calls ran."""
    budgets: Mapping[str, Budget] = field(default_factory=dict)
    stance: Json = field(default_factory=dict)
    endings: tuple[Json, ...] = ()
    records: tuple[TraceRecord, ...] = ()

    @property
    def steps_completed(self) -> tuple[str, ...]:
        """The required steps that its own calls completed."""
        succeeded = {call.name for call in self.calls if call.ok}
        return tuple(name for name in self.steps_pending if name in succeeded)

    @property
    def payload(self) -> Json:
        """A forge row's."""
        return object_of(self.records[0].body.get("payload")) if self.kind == "forge" else {}

    def to_dict(self) -> Json:
        place: Json = {"step": self.number, "line": self.line, "kind": self.kind}
        if self.kind == "bad":
            return place | {"error": self.reason, "text": self.reply.get("text", "")}
        place |= {"at": self.at, "marks": [word for word, holds in marks.WORDS.items() if holds(self.mark)]}
        if self.kind == "forge":
            return place | {"event": self.records[0].body["event"], "payload": self.payload}
        return place | {
            "conversation": self.conversation,
            "action": self.action or None,
            "reason": self.reason or None,
            "reply": self.reply,
            "content": self.content,
            "cut_off": self.cut_off,
            "clipped": self.clipped,
            "syntaxes": self.syntaxes,
            "repairs": self.repairs,
            "ignored": self.ignored,
            "calls": [vars(call) | {"run_id": call.run_id} for call in self.calls],
            "nudge": asdict(self.nudge) if self.nudge else None,
            "steps": {
                "done": self.steps_done,
                "pending": self.steps_pending,
                "completed": self.steps_completed,
            },
            "counters": {name: asdict(budget) for name, budget in self.budgets.items()},
            "stance": self.stance or None,
            "endings": self.endings,
            "resumed": any(record.type == "start" for record in self.records),
        }


def bad_step(line: int | None, fault: str, text: str = "") -> TraceStep:
    return TraceStep("bad", None, line, marks.BAD_LINE, reason=fault, reply={"text": text})


def step_of(records: Sequence[TraceRecord], number: int, line: int | None = None) -> TraceStep:
    """`records` are one step's, in order, and there is at least one."""
    mark = 0
    for record in records:
        mark |= marks.mark_of(record)
    lead = next((record for record in records if record.is_verdict), records[0])
    step = TraceStep(
        lead.kind, number, line, mark, lead.conversation, lead.turn, lead.at, records=tuple(records)
    )
    if lead.kind == "forge":
        return replace(step, action=lead.type)
    verdict = lead.body if lead.is_verdict else {}
    required = object_of(verdict.get("steps"))
    stances = _bodies(records, "stance")
    return replace(
        step,
        action=text_of(verdict.get("action")),
        reason=text_of(verdict.get("reason")),
        reply=object_of(verdict.get("reply")),
        content=text_of(verdict.get("content")),
        cut_off=verdict.get("cut_off") is True,
        clipped=verdict.get("clipped") is True,
        syntaxes=names_of(verdict.get("syntaxes")),
        repairs=repairs_of(verdict),
        ignored=names_of(verdict.get("ignored")),
        calls=_answered(verdict, records) if lead.kind == "goal" else _recorded(verdict, records),
        nudge=nudge_of(verdict),
        steps_done=names_of(required.get("done")),
        steps_pending=names_of(required.get("pending")),
        budgets=_budgets(verdict),
        stance=stances[-1] if stances else {},
        endings=tuple(_bodies(records, "termination")),
    )


def nudge_of(verdict: Mapping[str, Any]) -> Nudge | None:
    if not (nudge := object_of(verdict.get("nudge"))):
        return None
    role, content, kind = (text_of(nudge.get(key)) for key in ("role", "content", "kind"))
    return Nudge(role, content, kind, count_of(nudge.get("tier")) or 0)


def _bodies(records: Sequence[TraceRecord], type: str) -> list[Json]:
    return [record.body for record in records if record.type == type]


def _asked(verdict: Json) -> list[StepCall]:
    calls = map(object_of, list_of(verdict.get("calls")))
    return [StepCall(text_of(call.get("tool")), call.get("args")) for call in calls]


def _answered(verdict: Json, records: Sequence[TraceRecord]) -> tuple[StepCall, ...]:
    """A goal's calls with their outputs. If the verdict's line was lost, its actions name them."""
    asked, ids = _asked(verdict), names_of(verdict.get("call_ids"))
    if not verdict:
        actions = [action for action in _bodies(records, "action") if "name" in action]
        asked = [StepCall(text_of(action["name"]), action.get("arguments")) for action in actions]
        ids = tuple(text_of(action.get("id")) for action in actions)
    answers = {text_of(body.get("tool_call_id")): body for body in _bodies(records, "tool_output")}
    for place, call_id in enumerate(ids[: len(asked)]):
        if answer := answers.get(call_id):
            took = answer.get("duration_ms")
            asked[place] = replace(
                asked[place],
                ok=answer.get("ok") is True,
                output=object_of(answer.get("output")),
                duration_ms=took if isinstance(took, int | float) and 0 <= took < 1e12 else None,
                alert=object_of(answer.get("alert")) or None,
            )
    return tuple(asked)


def _recorded(verdict: Json, records: Sequence[TraceRecord]) -> tuple[StepCall, ...]:
    """A loop of the user's own records only which calls succeeded."""
    succeeded = [call.name for body in _bodies(records, "record") for call in _asked(body)]
    calls = []
    for call in _asked(verdict):
        if ok := call.name in succeeded:
            succeeded.remove(call.name)
        calls.append(replace(call, ok=ok or None))
    return tuple(calls)


def _budgets(verdict: Json) -> dict[str, Budget]:
    counters = object_of(verdict.get("counters"))
    pairs = {
        name: [count_of(object_of(counters[name]).get(key)) for key in ("used", "limit")] for name in counters
    }
    return {
        name: Budget(used, limit)
        for name, (used, limit) in pairs.items()
        if used is not None and limit is not None
    }
