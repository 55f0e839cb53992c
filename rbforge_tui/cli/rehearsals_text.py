"""A version's rehearsals, as `rbforge review show` prints them."""

import json
from dataclasses import replace

from rbforge_core.base.visible import visible
from rbforge_core.tools.rehearsal.records import Rehearsal, Rehearsals
from rbforge_core.tools.runs.records import Run
from rbforge_tui.cli.effects_text import effects_lines
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.output import say
from rbforge_tui.cli.tool_text import say_field

_WIDTH = 200
_MARGIN = " " * 12


def say_first_rehearsal(rehearsals: Rehearsals) -> None:
    """What the version would do with its own arguments, and what the rehearsals could not try."""
    for first in rehearsals.items[:1]:
        say_field("EFFECTS", f"rehearsed with {_as_json(first.arguments)}; nothing was real")
        _say_outcome(first)
    if rehearsals.problem:
        say_field("STOPPED" if rehearsals.items else "EFFECTS", f"not fully rehearsed: {rehearsals.problem}")
    if rehearsals.left_out:
        say_field(
            "left out", f"{rehearsals.left_out} (`rbforge run --rehearse` gives all that can be granted)"
        )


def say_other_rehearsals(rehearsals: Rehearsals) -> None:
    for each in rehearsals.items[1:]:
        say("")
        say_field(f"run {each.run.id}", each.why)
        say(f"{_MARGIN}arguments: {_as_json(each.arguments)}")
        if each.case is not None:
            say(f"{_MARGIN}{'passed' if each.passed else f'FAILED: {visible(each.detail, width=_WIDTH)}'}")
        _say_outcome(each, rehearsals.items[0].run)
    for first in rehearsals.items[:1]:
        say(pasteable(f"\nFor the first rehearsal's diffs and bodies: `rbforge runs show {first.run.id}`"))


def _say_outcome(rehearsal: Rehearsal, first: Run | None = None) -> None:
    lines = _outcome(rehearsal.run, first)
    if approved := rehearsal.approved:
        theirs, label = _outcome(approved, first), f"the approved v{approved.number}"
        if theirs == lines and approved.changes == rehearsal.run.changes:
            lines.append(f"{label} does the same")
        else:
            lines += [f"{label}, with the same arguments:", *(f"  {line}" for line in theirs)]
    for line in lines:
        say(_MARGIN + line)


def _outcome(run: Run, first: Run | None) -> list[str]:
    ending = (
        f"result: {_as_json(run.result)}" if run.ok else f"{run.outcome}: {visible(run.error, width=_WIDTH)}"
    )
    if first and run.changes and run.changes == first.changes:
        rest = effects_lines(replace(run, changes=())) if run.requests or run.programs else ()
        return [f"the same changes as run {first.id}", *rest, ending]
    return [*effects_lines(run), ending]


def _as_json(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False), width=_WIDTH)
