"""Tools as commands print them. Untrusted text is printed after a margin, so it cannot pass for a label."""

from collections.abc import Iterable
from pathlib import Path

from rbforge_core.base.visible import source_lines, visible
from rbforge_core.tools.checks import Finding
from rbforge_core.tools.review.diff import Diff
from rbforge_core.tools.versions.records import Decision
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.output import say, say_json, warn


def open_to_read(memory: Path) -> Workspace:
    """The workspace, after a warning if its file is damaged: what follows may be only part of it."""
    workspace = Workspace(memory)
    if damage := workspace.damage():
        warn(pasteable(f"warning: {memory} is damaged at {damage}; `rbforge doctor --repair` mends it"))
    return workspace


def say_field(label: str, text: object) -> None:
    say(f"{label:<12}{visible(str(text))}")


def say_numbered(title: str, text: str) -> None:
    say(f"\n{title}")
    for number, line in enumerate(source_lines(text), 1):
        say(f"{number:>5} | {line}")


def diff_text(diffs: Iterable[Diff], findings: Iterable[Finding] = ()) -> str:
    """Each part's diff, with findings under their lines."""
    notes: dict[tuple[str, int | None], list[str]] = {}
    for finding in findings:
        note = f"      ^ {finding.severity.upper()}  {visible(finding.message)}"
        notes.setdefault((finding.part, finding.line), []).append(note)
    rows = []
    for part, lines in diffs:
        rows.append(f"\n{part}")
        for sign, number, text in lines:
            rows.append(f"      ... {text}" if sign == "@" else f"{number or '':>5} {sign}| {text}")
            rows += notes.pop((part, number), []) if number else []
    return "\n".join(rows)


def decision_text(decision: Decision) -> str:
    terms = [f"{decision.at[:19]}Z", f"{decision} (via {decision.route})"]
    if decision.kind in ("approved", "rolled_back", "retried"):
        terms.append(str(decision.grant))
    if decision.ask:
        terms.append("each call waits for a person")
    if decision.expires_at:
        terms.append(f"until {decision.expires_at[:19]}Z")
    return visible("  ".join(terms))


def say_decision(decision: Decision, as_json: bool) -> None:
    if as_json:
        say_json(decision.to_dict())
    else:
        say(f"{visible(decision.name)}  {decision_text(decision)}")
