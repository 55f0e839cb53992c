"""A step: one reply, the verdict on it and what ran. A forge row and a bad line take the same form."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from rbforge_core.agent import payloads
from rbforge_core.agent.payloads import count_of, object_of, read_as, text_of
from rbforge_core.base.data import Json
from rbforge_core.conversations.records import CallSummary
from rbforge_core.traces import marks
from rbforge_core.traces.records import RecordedCalls, TraceKind, TraceRecord, repairs_of

P = TypeVar("P")
_NO_VERDICT = read_as(payloads.VerdictPayload, {})


@dataclass(frozen=True)
class StepCall:
    """`ok` is None if the call did not run, or the trace does not say how it went."""

    name: str
    arguments: Any
    ok: bool | None = None
    output: Json | None = None
    duration_ms: float | None = None
    alert: payloads.OutputAlert | None = None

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

    def to_dict(self) -> Json:
        return vars(self) | {"alert": self.alert._asdict() if self.alert else None, "run_id": self.run_id}


@dataclass(frozen=True)
class TraceStep:
    kind: TraceKind | Literal["bad", "call"]
    number: int | None
    """Its number in the trace's addresses. A bad line has none."""
    line: int | None = None
    mark: int = 0
    conversation: str = ""
    turn: int | None = None
    """Its number in its goal, which a file of several goals does not keep."""
    at: str = ""
    verdict: payloads.VerdictPayload = _NO_VERDICT
    """A forge row's event is its `action`. A bad line's fault is its `reason`, and its start the `reply`."""
    calls: tuple[StepCall, ...] = ()
    records: tuple[TraceRecord, ...] = ()
    call: CallSummary | None = None
    """Set for a step of a conversation, which is one call and has no verdict."""

    @property
    def stance(self) -> payloads.StancePayload:
        return read_as(payloads.StancePayload, self._last_stance())

    @property
    def steps_completed(self) -> tuple[str, ...]:
        """The required steps that its own calls completed."""
        succeeded = {call.name for call in self.calls if call.ok}
        return tuple(name for name in self.verdict.steps.pending if name in succeeded)

    @property
    def payload(self) -> Json:
        """A forge row's."""
        return object_of(self.records[0].body.get("payload")) if self.kind == "forge" else {}

    def to_dict(self) -> Json:
        verdict = self.verdict
        place: Json = {"step": self.number, "line": self.line, "kind": self.kind}
        if self.kind == "bad":
            return place | {"error": verdict.reason, "text": verdict.reply_text}
        place |= {"at": self.at, "marks": [word for word, holds in marks.WORDS.items() if holds(self.mark)]}
        if self.call:
            calls = [call.to_dict() | {"run_id": self.call.run_id} for call in self.calls]
            return place | {"conversation": self.conversation, "outcome": self.call.outcome, "calls": calls}
        if self.kind == "forge":
            return place | {"event": self.records[0].body["event"], "payload": self.payload}
        return place | {
            "conversation": self.conversation,
            "action": verdict.action or None,
            "reason": verdict.reason or None,
            "reply": verdict.reply,
            "content": verdict.content,
            "cut_off": verdict.cut_off,
            "clipped": verdict.clipped,
            "syntaxes": verdict.syntaxes,
            "repairs": verdict.repairs,
            "ignored": verdict.ignored,
            "calls": [call.to_dict() for call in self.calls],
            "nudge": asdict(verdict.nudge) if verdict.nudge else None,
            "steps": verdict.steps._asdict() | {"completed": self.steps_completed},
            "counters": {name: asdict(budget) for name, budget in verdict.counters.items()},
            "stance": self._last_stance() or None,
            "notices": [notice.message for notice in _all(payloads.NoticePayload, self.records)],
            "endings": [record.body for record in self.records if record.type == "termination"],
            "resumed": any(record.type == "start" for record in self.records),
        }

    def _last_stance(self) -> Json:
        return next((record.body for record in reversed(self.records) if record.type == "stance"), {})


def bad_step(line: int | None, fault: str, text: str = "") -> TraceStep:
    verdict = _NO_VERDICT._replace(reason=fault, reply={"text": text})
    return TraceStep("bad", None, line, marks.BAD_LINE, verdict=verdict)


def step_of(records: Sequence[TraceRecord], number: int, line: int | None = None) -> TraceStep:
    """`records` are one step's, in order, and there is at least one."""
    mark = 0
    for record in records:
        mark |= marks.mark_of(record)
    lead = next(
        (record for record in records if isinstance(record.data, payloads.VerdictPayload)), records[0]
    )
    verdict = _NO_VERDICT._replace(action=lead.type) if lead.kind == "forge" else _NO_VERDICT
    if isinstance(lead.data, payloads.VerdictPayload):
        verdict = lead.data._replace(repairs=repairs_of(lead.data))
    calls = _goal_calls(verdict, records) if lead.kind == "goal" else _guardrail_calls(verdict, records)
    return TraceStep(
        lead.kind, number, line, mark, lead.conversation, lead.turn, lead.at, verdict, calls, tuple(records)
    )


def _all(kind: type[P], records: Sequence[TraceRecord]) -> list[P]:
    return [record.data for record in records if isinstance(record.data, kind)]


def _goal_calls(verdict: payloads.VerdictPayload, records: Sequence[TraceRecord]) -> tuple[StepCall, ...]:
    """A goal's calls with their outputs. If the verdict's line was lost, its actions name them."""
    calls, ids = [StepCall(call.tool, call.args) for call in verdict.calls], verdict.call_ids
    if verdict is _NO_VERDICT:
        actions = [action for action in _all(payloads.ActionPayload, records) if action.name is not None]
        calls = [StepCall(action.name or "", action.arguments) for action in actions]
        ids = tuple(action.id or "" for action in actions)
    answers = {answer.tool_call_id: answer for answer in _all(payloads.OutputPayload, records)}
    for place, (call, call_id) in enumerate(zip(calls, ids, strict=False)):
        if got := answers.get(call_id):
            calls[place] = StepCall(call.name, call.arguments, got.ok, got.output, got.duration_ms, got.alert)
    return tuple(calls)


def _guardrail_calls(
    verdict: payloads.VerdictPayload, records: Sequence[TraceRecord]
) -> tuple[StepCall, ...]:
    """A guardrail trace records only which calls succeeded."""
    succeeded = [call.tool for recorded in _all(RecordedCalls, records) for call in recorded.calls]
    calls = []
    for call in verdict.calls:
        if ok := call.tool in succeeded:
            succeeded.remove(call.tool)
        calls.append(StepCall(call.tool, call.args, ok or None))
    return tuple(calls)
