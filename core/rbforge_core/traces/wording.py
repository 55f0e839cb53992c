"""A step in words, for the pane and the command alike. All of the text is untrusted: make it visible."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rbforge_core.agent.payloads import (
    EndPayload,
    NoticePayload,
    StartPayload,
    names_of,
    object_of,
    text_of,
)
from rbforge_core.base.clipping import as_text
from rbforge_core.base.data import Json
from rbforge_core.conversations.call_text import main_argument
from rbforge_core.conversations.records import CallOutcome, CallSummary
from rbforge_core.debugger import Point, total
from rbforge_core.guardrails import Budget
from rbforge_core.traces import marks
from rbforge_core.traces.steps import StepCall, TraceStep
from rbforge_core.traces.trace import Trace
from rbforge_core.traces.what_if import WhatIf, WhatIfVerdict

Tone = Literal["", "quiet", "strong", "good", "warn", "bad"]
Words = list[tuple[str, Tone]]

_LONGEST_LINE = 600
_MOST_CALLS = 20
_ADVICE = "Stance: "
_UNNAMED: tuple[str, Tone] = ("(not named)", "quiet")
_BLANKS = re.compile(r"[ \t\r\n]+")
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "execute": ("accepted", "good"),
    "retry": ("RETRY", "warn"),
    "tool_error": ("TOOL ERROR", "warn"),
    "step_blocked": ("TOO EARLY", "warn"),
    "fatal": ("FATAL", "bad"),
    "": ("no verdict", "quiet"),
}
_EVENTS: dict[str, tuple[str, Tone]] = {
    "requested": ("requested", ""),
    "forge_requested": ("requested", ""),
    "candidate_persisted": ("stored", "quiet"),
    "sandbox_finished": ("tested", ""),
    "registered": ("registered", "good"),
    "tool_registered": ("registered", "good"),
    "review_queued": ("QUEUED", "warn"),
    "rejected": ("REJECTED", "bad"),
    "failed": ("FAILED", "bad"),
}
CALL_OUTCOMES: dict[CallOutcome, tuple[str, Tone]] = {
    CallOutcome.HELD: ("HELD", "warn"),
    CallOutcome.RUNNING: ("running", ""),
    CallOutcome.OK: ("ok", "good"),
    CallOutcome.FAILED: ("FAILED", "bad"),
    CallOutcome.DENIED: ("DENIED", "warn"),
    CallOutcome.CANCELLED: ("cancelled", "quiet"),
    CallOutcome.UNKNOWN: ("no result", "quiet"),
}
_CAUSES = {
    "retry": "no tool call found",
    "unknown_tool": "no such tool",
    "tool_arg_validation": "bad arguments",
    "prerequisite": "a prerequisite has not run",
}
_ENDINGS = {"max_iterations": "step limit", "no_progress": "no progress"}
_BUDGETS = {
    "tool_errors": "tool errors",
    "premature_attempts": "early finishes",
    "prereq_violations": "out of order",
}


class StepFact(NamedTuple):
    label: str
    words: Words


class RecordedText(NamedTuple):
    """Recorded text, to be shown behind a gutter."""

    title: Words
    text: str
    language: Literal["text", "json", "python"] = "text"


@dataclass(frozen=True)
class StepContext:
    """What is needed to show a step, besides the step itself."""

    budgets_before: Mapping[str, Budget] = field(default_factory=dict)
    settings: Json = field(default_factory=dict)
    points: Sequence[Point] = ()
    replayed: WhatIfVerdict | None = None


def context_of(trace: Trace, row: int, step: TraceStep, what_if: WhatIf | None = None) -> StepContext:
    before = trace.row_before(row)
    return StepContext(
        {} if before is None else trace.step(before).verdict.counters,
        trace.settings(step.conversation) if step.verdict.steps.done or step.verdict.steps.pending else {},
        [point for point in trace.points(step.conversation) if point.step == step.turn],
        what_if.at(row) if what_if else None,
    )


def one_line(text: str) -> str:
    line = _BLANKS.sub(" ", text[:_LONGEST_LINE]).strip(" ")
    return f"{line}… +{len(text) - _LONGEST_LINE:,} characters" if len(text) > _LONGEST_LINE else line


def plain(words: Words) -> str:
    return "".join(text for text, _ in words)


def action_word(action: str) -> tuple[str, Tone]:
    return _VERDICTS.get(action, (one_line(action), ""))


def call_outcome(call: CallSummary) -> Words:
    """Such as `ok 1.2 s`."""
    took: Words = [] if call.seconds is None else [(f" {call.seconds:.1f} s", "quiet")]
    return [CALL_OUTCOMES[call.outcome], *took]


def result_line(result: Any) -> str:
    return one_line(result if isinstance(result, str) else as_text(result))


def verdict(step: TraceStep) -> tuple[str, Tone]:
    if step.call:
        return CALL_OUTCOMES[step.call.outcome]
    if step.kind == "bad":
        return "BAD LINE", "bad"
    if step.kind == "forge":
        return _EVENTS.get(step.verdict.action, (one_line(step.verdict.action), ""))
    return action_word(step.verdict.action)


def subject(step: TraceStep) -> tuple[str, Tone]:
    """What the step is about: its first call's tool and main argument."""
    if step.kind == "bad":
        return f"line {step.line:,}" if step.line else "", "quiet"
    if step.kind == "forge":
        section = text_of(step.payload.get("section")).removeprefix("tools.custom.")
        name = one_line(text_of(step.payload.get("name")) or section)
        return (name, "") if name else _UNNAMED
    if not step.calls:
        return "(text)" if "text" in step.verdict.reply else "(no call)", "quiet"
    first, others = step.calls[0], f" +{len(step.calls) - 1}" if step.calls[1:] else ""
    return one_line(f"{first.name}{others} {main_argument(first.arguments)}"), ""


def note(step: TraceStep) -> Words:
    """What came of it, in a few words."""
    if step.kind == "forge":
        return _forge_note(step.payload)
    flags: Words = [("ALERT", "bad")] if step.mark & marks.ALERT else []
    flags += [("rescued", "warn")] if step.mark & marks.RESCUED else []
    if step.call:
        return _joined([*flags, *((text.strip(), tone) for text, tone in call_outcome(step.call)[1:])])
    if cause := _cause(step):
        return _joined([*flags, (cause, "")])
    shown = next((call for call in step.calls if call.ok is False), step.calls[0] if step.calls else None)
    return _joined([*flags, *(_outcome(step, shown) if shown else ())])


def facts(step: TraceStep, context: StepContext) -> Iterator[StepFact]:
    """The step at a glance, a line for each fact."""
    word, tone = verdict(step)
    if step.kind in ("bad", "forge"):
        more: Words = [(" · ", "quiet"), *note(step)] if note(step) else []
        yield StepFact("event" if step.kind == "forge" else "fault", [(word, tone), *more])
        if step.kind == "forge" and subject(step) != _UNNAMED:
            yield StepFact("tool", [subject(step)])
        return
    if step.call:
        yield from _call_facts(step, step.call)
        return
    for record in step.records:
        if isinstance(record.data, NoticePayload):
            yield StepFact("server", [(one_line(record.data.message), "warn")])
    if step.verdict.fault:
        yield StepFact("server", [(one_line(step.verdict.fault), "warn")])
    yield StepFact("model", _said(step))
    yield from _reading(step)
    yield StepFact("verdict", _joined([(word, tone), (_cause(step), "")]))
    if step.verdict.nudge:
        yield StepFact("told", [(one_line(step.verdict.nudge.content), "")])
    if context.replayed:
        yield StepFact("what if", _what_if(context.replayed))
    yield from _ran(step)
    if step.verdict.steps.done or step.verdict.steps.pending:
        yield StepFact("required", _checklist(step, context))
    if mistakes := _budgets(step, context):
        yield StepFact("mistakes", mistakes)
    for point in context.points:
        yield StepFact("reward", [(f"{one_line(point.why)} ", ""), (f"({reward([point])[0]})", "quiet")])
    yield from _afterwards(step)


def passages(step: TraceStep) -> Iterator[RecordedText]:
    """What was recorded, in full. A reply that only repeats its calls' arguments comes after them."""
    sent = step.verdict.reply
    reply = RecordedText([("raw reply", "strong")], raw_reply(step), "text" if "text" in sent else "json")
    repeats = "calls" in sent and step.verdict.action == "execute" and not step.mark & marks.RESCUED
    if step.kind == "bad":
        yield RecordedText([("the start of the line", "strong")], raw_reply(step))
    elif step.kind == "forge":
        yield from value_texts([("payload", "strong")], step.payload)
    elif step.verdict.reply and not repeats:
        yield reply
    if step.verdict.content:
        yield RecordedText([("said with the calls", "strong")], step.verdict.content)
    if nudge := step.verdict.nudge:
        about = one_line(f"(sent as a {nudge.role} message)")
        yield RecordedText([("what the model was told ", "strong"), (about, "quiet")], nudge.content)
    for call in step.calls[:_MOST_CALLS]:
        name = one_line(call.name)
        if call.alert:
            yield RecordedText([("text that raised the alert", "bad")], call.alert.text)
        yield from value_texts([("arguments of ", "strong"), (name, "")], call.arguments)
        if call.output is not None:
            yield from value_texts([("output of ", "strong"), (name, "")], call.output)
    if repeats:
        yield reply
    if stance := step.stance.block:
        advice = next((line for line in stance.split("\n") if line.startswith(_ADVICE)), stance)
        yield RecordedText([("the stance's advice in the prompt", "strong")], advice.removeprefix(_ADVICE))


def raw_reply(step: TraceStep) -> str:
    reply = step.verdict.reply
    return step.verdict.reply_text if "text" in reply else as_text(reply.get("calls"))


def reward(points: Sequence[Point]) -> tuple[str, Tone]:
    value = total(points)
    return (f"{value:+.3f}", "bad" if value < 0 else "good") if points else ("", "")


def _joined(words: Words, gap: str = " · ") -> Words:
    shown = [word for word in words if word[0]]
    return [part for word in shown for part in ((gap, "quiet"), word)][1:]


def _cause(step: TraceStep) -> str:
    if not (nudge := step.verdict.nudge):
        return one_line(step.verdict.reason)
    if nudge.kind == "step":
        return one_line(f"needs {', '.join(step.verdict.steps.pending)}")
    return "the reply was cut off" if step.verdict.cut_off else _CAUSES.get(nudge.kind, one_line(nudge.kind))


def _forge_note(payload: Json) -> Words:
    ok = payload.get("ok")
    words: Words = [("ok", "good")] if ok is True else [("FAILED", "bad")] if ok is False else []
    words += [(one_line(text_of(payload.get(key))), "") for key in ("error", "stderr", "category", "backend")]
    counts = (("usage_count", "use {}"), ("registry_size", "{} in the registry"))
    return _joined(
        words + [(one_line(form.format(payload[key])), "quiet") for key, form in counts if key in payload]
    )


def _outcome(step: TraceStep, call: StepCall) -> Words:
    if call.ok is None:
        told = any(record.type == "record" for record in step.records)
        return [("not recorded as a success", "warn") if told else ("no outcome yet", "quiet")]
    output = call.output or {}
    words: Words = [(f"run {call.run_id}", "")] if call.run_id else []
    if not call.ok:
        words.append(("DENIED", "warn") if output.get("outcome") == "denied" else ("FAILED", "bad"))
        return [*words, (one_line(text_of(output.get("error"))), "")]
    if call.name == "forge_tool" and (status := text_of(output.get("status"))):
        words += [_EVENTS.get(status, (one_line(status), "")), (one_line(call.tool), "")]
    elif call.name == "exec" and output.get("code"):
        words.append((one_line(f"exit {output['code']}"), "warn"))
    else:
        words.append(("ok", "good"))
    took = call.duration_ms
    return words if took is None else [*words, (f"{took:,.0f} ms" if took >= 1 else "<1 ms", "quiet")]


def _said(step: TraceStep) -> Words:
    if "text" in step.verdict.reply:
        return [(one_line(raw_reply(step)), "")] if raw_reply(step).strip() else [("an empty reply", "quiet")]
    if not step.verdict.reply:
        return [("not recorded", "quiet")]
    return [(one_line(_spelled(step.calls) or raw_reply(step)), "")]


def _spelled(calls: Sequence[StepCall]) -> str:
    return " ".join(f"{call.name}({as_text(call.arguments)})" for call in calls[:_MOST_CALLS])


def _call_facts(step: TraceStep, call: CallSummary) -> Iterator[StepFact]:
    yield StepFact("call", [subject(step)])
    yield StepFact("outcome", call_outcome(call))
    if call.alert:
        yield StepFact("ALERT", [(one_line(call.alert.text), "bad")])
    if (output := step.calls[0].output) is not None:
        yield StepFact("result", [(result_line(output.get("result", output)), "")])


def _reading(step: TraceStep) -> Iterator[StepFact]:
    if step.mark & marks.RESCUED:
        syntaxes = ", ".join(name for name in step.verdict.syntaxes if name != "native")
        repairs = ", ".join(step.verdict.repairs).replace("_", " ")
        how = [f"from {syntaxes} in the text" if syntaxes else "", f"repaired: {repairs}" if repairs else ""]
        words: Words = [(one_line(part), "warn") for part in how]
        yield StepFact("rescued", _joined([*words, (one_line(_spelled(step.calls)), "")]))
    if ignored := ", ".join(step.verdict.ignored).replace("_", " "):
        yield StepFact("ignored", [(one_line(f"call-like text: {ignored}"), "warn")])
    if step.verdict.cut_off:
        yield StepFact("cut off", [("the server ended the reply early", "warn")])
    if step.verdict.clipped:
        yield StepFact("clipped", [("the reply was too long to record whole", "warn")])


def _ran(step: TraceStep) -> Iterator[StepFact]:
    for call in step.calls[:_MOST_CALLS] if step.verdict.action in ("execute", "") else ():
        yield StepFact("ran", _joined([(one_line(call.name), "strong"), *_outcome(step, call)]))
        if call.name == "forge_tool" and call.output and call.output.get("status") == "review_queued":
            yield StepFact("review", [(one_line(text_of(call.output.get("message"))), "warn")])
        if call.alert:
            yield StepFact("ALERT", [(one_line(call.alert.why) or "the security sense fired", "bad")])
    if left := len(step.calls[_MOST_CALLS:]):
        yield StepFact("", [(f"and {left:,} more, in the raw reply", "quiet")])


def _afterwards(step: TraceStep) -> Iterator[StepFact]:
    """How its goal ended, or was taken up again, before the next step."""
    for record in step.records:
        if isinstance(data := record.data, EndPayload):
            reason, details = one_line(_ENDINGS.get(data.reason, data.reason)), one_line(data.details)
            yield StepFact("ended", _joined([(reason, "good" if reason == "done" else "bad"), (details, "")]))
            for warning in data.warnings:
                yield StepFact("warning", [(one_line(warning), "warn")])
        elif isinstance(data, StartPayload):
            model, worker = one_line(data.model), one_line(data.worker or "")
            runner: Words = [(model and f"model {model}", ""), (worker and f"on {worker}", "")]
            yield StepFact("resumed", _joined([("after this step", "warn"), *runner]))


def _what_if(replayed: WhatIfVerdict) -> Words:
    word, tone = action_word(replayed.action)
    if replayed.hypothetical:
        return _joined(
            [("hypothetical", "quiet"), (word, tone), ("the model would have answered otherwise", "quiet")]
        )
    if not replayed.differs:
        return [("the same verdict", "quiet")]
    return _joined([("FIRST DIFFERENCE", "bad"), (word, tone), (one_line(replayed.told), "")])


def _checklist(step: TraceStep, context: StepContext) -> Words:
    completed, order = step.steps_completed, names_of(context.settings.get("required_steps"))
    names = (*step.verdict.steps.done, *step.verdict.steps.pending)
    words: Words = [
        (f"[x] {one_line(name)} (new)", "good")
        if name in completed
        else (f"[{'x' if name in step.verdict.steps.done else ' '}] {one_line(name)}", "")
        for name in (order if sorted(order) == sorted(names) else names)
    ]
    if last := names_of(context.settings.get("terminal_tool")):
        words.append((one_line(f"→ {' or '.join(last)}"), "quiet"))
    return _joined(words, "  ")


def _budgets(step: TraceStep, context: StepContext) -> Words:
    """Those that changed come first, so that a narrow line never hides one. Those at 0 are left out."""
    changed: Words = []
    same: Words = []
    for name, budget in step.verdict.counters.items():
        text = f"{_BUDGETS.get(name, one_line(name))} {budget.used} of {budget.limit}"
        before = context.budgets_before.get(name, Budget(0, 0)).used
        if budget.spent:
            changed.append((f"{text}, OVER THE LIMIT", "bad"))
        elif budget.used > before:
            changed.append((f"{text} (+{budget.used - before})", "warn"))
        elif budget.used < before:
            changed.append((f"{text} (reset)", "good"))
        elif budget.used:
            same.append((text, ""))
    return _joined(changed + same)


def value_texts(title: Words, value: Any) -> Iterator[RecordedText]:
    """An object, with each of its strings of several lines set apart as text."""
    long = {key: text for key, text in object_of(value).items() if "\n" in text_of(text).strip()}
    if not long or len(long) < len(value):
        rest = {key: item for key, item in value.items() if key not in long} if long else value
        yield RecordedText(title, _laid_out(rest), "json")
    for key, text in long.items():
        code = key in ("implementation", "generated_test")
        yield RecordedText([*title, (f": {one_line(key)}", "quiet")], text, "python" if code else "text")


def _laid_out(value: Any) -> str:
    """A line for each key, which is as much as most values need and far shorter than full indentation."""
    if not isinstance(value, dict) or len(value) < 2:
        return as_text(value)
    return "{" + ",\n ".join(f"{as_text(key)}: {as_text(item)}" for key, item in value.items()) + "}"
