"""A whole trace, a step's place in it and a what-if's result, in a few words each."""

from collections.abc import Mapping
from typing import Any

from rbforge_core.debugger import Point
from rbforge_core.traces.steps import TraceStep
from rbforge_core.traces.trace import Trace, TraceOverview
from rbforge_core.traces.what_if import WhatIfVerdict, spell_setting
from rbforge_core.traces.wording import Tone, action_word, one_line


def about(overview: TraceOverview) -> list[str]:
    several = "goals" if overview.source == "debug log" else "conversations"
    parts = [
        f"on {overview.worker}" if overview.worker else "",
        "" if overview.source in ("goal", "conversation", "file") else overview.source,
        f"{overview.conversations:,} {several}" if overview.conversations > 1 else "",
        f"model {overview.model}" if overview.model else "",
    ]
    return [one_line(part) for part in parts if part]


def place(step: TraceStep, *, among_others: bool = True) -> list[str]:
    owner = ""
    if step.line and step.conversation and among_others:
        owner = f"goal {step.conversation}" if step.kind == "goal" else f"conversation {step.conversation}"
    parts = [
        f"step {step.number:,}" if step.number else "bad line",
        step.at[:19].replace("T", " "),
        f"line {step.line:,}" if step.line else "",
        owner,
        f"its step {step.turn}" if step.turn not in (None, step.number) else "",
    ]
    return [one_line(part) for part in parts if part]


def goal_points(trace: Trace) -> list[Point]:
    """The reward of a trace that holds one goal."""
    if trace.overview().conversations != 1:
        return []
    goal = next(filter(None, map(trace.conversation_of, range(min(len(trace), 100)))), None)
    return trace.points(goal) if goal else []


def changes(settings: Mapping[str, Any]) -> str:
    return one_line(", ".join(f"{name}={spell_setting(value) or 'none'}" for name, value in settings.items()))


def difference(first: int | None, conversations: int) -> str:
    if first is None:
        return "no verdict differs"
    return f"first differs at step {first:,}" + (
        f", and in {conversations - 1:,} more" if conversations > 1 else ""
    )


def what_if_word(replayed: WhatIfVerdict | None) -> tuple[str, Tone]:
    if replayed is None:
        return "", ""
    word = action_word(replayed.action)[0]
    if replayed.hypothetical:
        return "hypothetical", "quiet"
    return (f"→ {word}", "bad") if replayed.differs else ("same", "quiet")
