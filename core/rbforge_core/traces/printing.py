"""A trace as plain text or JSON, a step at a time."""

from collections.abc import Iterator, Sequence

from rbforge_core.base.addresses import Link
from rbforge_core.base.data import Json
from rbforge_core.base.visible import visible
from rbforge_core.traces import headlines, wording
from rbforge_core.traces.steps import TraceStep
from rbforge_core.traces.trace import Trace
from rbforge_core.traces.what_if import WhatIf
from rbforge_core.traces.wording import StepContext, one_line, plain


def heading(trace: Trace) -> str:
    overview = trace.overview()
    return f"{_line(str(overview.address))}\n{_line(one_line(overview.title), *headlines.about(overview))}"


def row(step: TraceStep, context: StepContext) -> str:
    replayed = headlines.what_if_word(context.replayed)[0]
    outcome = _line(
        replayed and f"what if: {replayed}", plain(wording.note(step)), wording.reward(context.points)[0]
    )
    subject, verdict = visible(wording.subject(step)[0]), visible(wording.verdict(step)[0])
    return f"{step.number or '!':>6}  {subject:<30.30}  {verdict:<10}  {outcome}".rstrip()


def sheet(step: TraceStep, context: StepContext, links: Sequence[Link], *, full: bool) -> str:
    lines = ["", _line(*headlines.place(step))]
    lines += [f"  {label:<8} {visible(plain(words))}" for label, words in wording.facts(step, context)]
    lines += [visible(f"  {'link':<8} {label}: {address or 'not recorded'}") for label, address in links]
    if full or step.kind == "bad":
        lines += _passages(step)
    return "\n".join(lines)


def closing(trace: Trace, what_if: WhatIf | None) -> str:
    overview = trace.overview()
    steps = f"{overview.steps or 0:,} step{'s' * (overview.steps != 1)}"
    total = wording.reward(headlines.goal_points(trace))[0]
    lines = [
        "",
        _line(steps, overview.state, one_line(overview.details), total and f"tool use scores {total}"),
    ]
    if what_if:
        first = trace.step(what_if.firsts[0]).number if what_if.firsts else None
        result = headlines.difference(first, len(what_if.firsts))
        lines.append(visible(f"what if {headlines.changes(what_if.changes)}: {result}"))
    return "\n".join(lines)


def as_json(step: TraceStep, context: StepContext, links: Sequence[Link]) -> Json:
    report = {"version": 1, **step.to_dict()}
    if step.kind == "goal":
        report["points"] = [point.to_dict() for point in context.points]
    if context.replayed:
        report["what_if"] = vars(context.replayed)
    if links:
        report["links"] = [{"label": label, "address": to and str(to)} for label, to in links]
    return report


def _line(*parts: str) -> str:
    return visible(" | ".join(filter(None, parts)))


def _passages(step: TraceStep) -> Iterator[str]:
    for title, text, _ in wording.passages(step):
        yield f"  {visible(plain(title))}"
        for line in text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
            yield f"    | {visible(line, multiline=True)}"
