"""What the Registry says about one tool: its title, and the lines under each tab."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.content import Content

from rbforge_core.base.clock import age, local_time
from rbforge_core.base.limits import size_text
from rbforge_core.base.visible import count_hidden
from rbforge_core.tools.review.diff import PARTS, diff, part_text
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.versions.records import Decision, State, Status, Tool, Version
from rbforge_screens.common.diffs import diff_view
from rbforge_screens.common.effects import effect_items, effects_lines, effects_sentence, grant_text
from rbforge_screens.common.outcomes import listed_arguments, outcome_word
from rbforge_screens.registry.listing import STATE_TONES
from rbforge_widgets import tones
from rbforge_widgets.code import json_view, text_view
from rbforge_widgets.lines import Line, heading, labelled, line
from rbforge_widgets.text import Text, counted, dotted, milliseconds, safe, styled

if TYPE_CHECKING:
    from rbforge_core.tools.versions.lookups import Neighbour

_DESCRIPTION_SHOWN = 1200
_OUTPUT_SHOWN = 4000
_MOST_LISTED = 30
_LONGEST_CELL = 400
_STATE_SENTENCES = {
    State.ACTIVE: "Agents can run it.",
    State.QUEUED: "It cannot run until you approve it in Review.",
    State.FAILED: "It cannot run, because it failed the checks or its test.",
    State.REJECTED: "It cannot run, because it was rejected. Review can bring it back.",
    State.REVOKED: "It cannot run, because its approval was taken back. Review can bring it back.",
    State.CHANGED: "Its record in the file is not the one admitted. It cannot run until it is reviewed.",
    State.MISSING: "It has vanished from the memory file. `rbforge doctor --repair` restores it.",
    State.EXPIRED: "Its approval has run out. It cannot run until it is approved again.",
    State.UNCHECKED: "It came from elsewhere, and is checked when it is first used.",
}


@dataclass(frozen=True)
class ToolInfo:
    """A tool's versions, decisions and runs, and the version on screen."""

    tool: Tool
    version: Version
    versions: Sequence[Version]
    """Newest first, as are the decisions and the runs."""
    decisions: Sequence[Decision]
    runs: Sequence[Run]

    def state_of(self, version: Version) -> Content:
        if version.number == self.tool.waiting:
            return (
                safe("CHANGED", tones.ALARM)
                if self.tool.state is State.CHANGED
                else safe("queued", tones.WARN)
            )
        if version.number == self.tool.number:
            state = self.tool.state
            return safe("on hold", tones.WARN) if state is State.CHANGED else safe(state, STATE_TONES[state])
        if version.status is Status.ADMITTED:
            return safe("earlier", tones.QUIET)
        return safe(version.status, tones.QUIET if version.status is Status.UNDECIDED else tones.BAD)


def title(info: ToolInfo) -> Content:
    version, decision = info.version, info.version.decision
    when = (
        f"{_decision_word(decision)} {age(decision.at)} ago"
        if decision
        else f"forged {age(version.created_at)} ago"
    )
    name = styled((version.name, tones.STRONG), f" v{version.number}")
    return dotted(name, info.state_of(version), (version.digest[:8], tones.QUIET), (when, tones.QUIET))


def overview(info: ToolInfo) -> list[Line]:
    tool, proposal = info.tool, info.version.proposal
    lines = [line((_STATE_SENTENCES[tool.state], STATE_TONES[tool.state]))]
    lines += [*text_view(proposal.description, limit=_DESCRIPTION_SHOWN), Line()]
    lines += [*_approval_lines(info), *_usage_lines(info), Line(), *_arguments(info.version)]
    return lines


def graph(neighbours: "Sequence[Neighbour] | str") -> list[Line]:
    """A tool's relations, or the reason why none can be shown."""
    if isinstance(neighbours, str) or not neighbours:
        return [Line(), heading("Links in the memory file"), line((str(neighbours or "None."), tones.QUIET))]
    rows = [
        labelled(f"{'→' if outgoing else '←'} {relation}", safe(other, limit=200), width=20)
        for relation, other, outgoing in neighbours[:_MOST_LISTED]
    ]
    return [Line(), heading("Links in the memory file"), *rows, *_rest(len(neighbours), "relation")]


def version_cells(info: ToolInfo, version: Version) -> list[Text]:
    decision = version.decision
    decided = f"{_decision_word(decision)} by {decision.who}" if decision else ""
    reason = (decision.reason if decision else version.reason).partition("\n")[0]
    return [
        f"v{version.number}",
        info.state_of(version),
        safe(version.digest[:8], tones.QUIET),
        safe(age(version.created_at), tones.QUIET),
        ": ".join(filter(None, (decided, reason))),
    ]


def history(info: ToolInfo, base: Version | None) -> list[Line]:
    """Who decided what about the version and why, then how it differs from `base`."""
    version = info.version
    lines = [
        labelled("forged", local_time(version.created_at), f" by {version.proposal.forged_by}", width=12)
    ]
    if version.reason and not version.decision:
        lines.append(labelled(version.status, safe(version.reason, limit=_OUTPUT_SHOWN), width=12))
    for decision in reversed([one for one in info.decisions if one.number == version.number]):
        who = f" by {decision.who}", (f" ({decision.route})", tones.QUIET)
        lines.append(labelled(_decision_word(decision), local_time(decision.at), *who, width=12))
        terms = {"grant": decision.grant, "until": decision.expires_at and local_time(decision.expires_at)}
        terms["because"] = decision.reason
        lines += [
            labelled("", (f"{name} ", tones.QUIET), safe(str(value), limit=_OUTPUT_SHOWN), width=12)
            for name, value in terms.items()
            if value
        ]
    if base is version:
        return [*lines, Line(), line("Select another version to see how it differs from this one.")]
    compared = f"v{base.number} → v{version.number}" if base else "The first version, in full"
    changes = diff_view(diff(base.proposal if base else None, version.proposal), version.proposal)
    return [*lines, Line(), line((compared, tones.STRONG)), *changes]


def run_cells(run: Run) -> list[Text]:
    return [
        str(run.id),
        safe(f"v{run.number}" + ("" if run.kind is RunKind.RUN else f" {run.kind}"), tones.QUIET),
        outcome_word(run.outcome, is_held=run.is_held),
        milliseconds(run.duration_ms),
        safe(age(run.started_at), tones.QUIET),
        styled(
            (f"on {worker}  " if (worker := run.origin.worker) else "", tones.ACCENT),
            listed_arguments(run, _LONGEST_CELL),
        ),
    ]


def run_page(run: Run, folder: Path, *, details: bool) -> list[Line]:
    lines = [line(effects_sentence(run)), *effects_lines(run, folder, details=details)]
    if run.kind is RunKind.UNDO and run.ok:
        return [*lines, labelled("when", local_time(run.started_at))]
    if run.ok:
        kept = json_view(run.result, limit=_OUTPUT_SHOWN) if run.result_kept else [line("Too large to keep.")]
        lines += [heading("Result"), *kept]
    else:
        lines += [heading("Error"), *text_view(run.error or "It has not finished.", limit=_OUTPUT_SHOWN)]
    memory = size_text(run.peak_memory) if run.peak_memory else None
    lines += [
        labelled("when", local_time(run.started_at)),
        *([labelled("worker", run.origin.worker)] if run.origin.worker else []),
        labelled("sandbox", dotted(run.containment, memory)),
        labelled("grant", grant_text(run.grant, folder)),
    ]
    # Last, as arguments can be a whole log.
    sent = text_view(run.arguments or "(too large to keep)", "json", limit=_OUTPUT_SHOWN)
    return [*lines, heading("Arguments"), *sent]


def _approval_lines(info: ToolInfo) -> Iterator[Line]:
    tool, version = info.tool, info.version
    proposal, decision = version.proposal, version.decision
    if version.status is Status.ADMITTED:
        grant = version.grant
        yield labelled(
            "grant", str(grant) if grant else "none", ("" if grant.hosts else " | no network", tones.QUIET)
        )
    elif proposal.asks:
        yield labelled("asks for", str(proposal.asks))
    if decision:
        why = safe(f": {decision.reason}" if decision.reason else "", limit=_DESCRIPTION_SHOWN)
        yield labelled("decision", f"{_decision_word(decision)} by {decision.who}", why)
        if decision.ask:
            yield labelled("each call", ("waits until you allow it in Review", tones.WARN))
        if decision.expires_at:
            yield labelled("expires", (local_time(decision.expires_at), tones.WARN))
    elif version.reason:
        yield labelled("why", safe(version.reason.replace("\n", " "), limit=_DESCRIPTION_SHOWN))
    if tool.waiting and tool.waiting != version.number:
        yield labelled("waiting", (f"v{tool.waiting} is waiting in Review", tones.WARN))
    if hidden := sum(count_hidden(part_text(proposal, part)) for part in PARTS):
        yield labelled("hidden", (counted(hidden, "hidden character"), tones.WARN))
    yield labelled("category", proposal.category)
    yield labelled("forged", local_time(version.created_at), f" by {proposal.forged_by}")


def _usage_lines(info: ToolInfo) -> Iterator[Line]:
    metrics = info.tool.metrics
    if metrics.usage_count:
        failed = (f"{metrics.failure_count:,} failed", tones.WARN if metrics.failure_count else "")
        yield labelled("runs", dotted(f"{metrics.usage_count:,}", failed, f"{metrics.success_rate:.0%} ok"))
    else:
        yield labelled("runs", ("none yet", tones.QUIET))
    for run in info.runs[:1]:
        ran = (
            f"{run.kind} {run.id}",
            outcome_word(run.outcome, is_held=run.is_held),
            milliseconds(run.duration_ms),
            f"{age(run.started_at)} ago",
        )
        yield labelled("last", dotted(*ran))
        if effect_items(run):
            yield labelled("", effects_sentence(run))


def _arguments(version: Version) -> Iterator[Line]:
    # The schema of a failed record from elsewhere may have any shape.
    schema = version.proposal.schema
    properties, required = schema.get("properties"), schema.get("required")
    yield heading("Arguments")
    if not isinstance(properties, dict) or not properties:
        yield line(("None are named.", tones.QUIET))
        return
    names = list(properties)[:_MOST_LISTED]
    width = min(24, max(map(len, names))) + 4
    for name in names:
        part = properties[name] if isinstance(properties[name], dict) else {}
        kind, about = _kind(part), str(part.get("description", ""))
        label = styled((name, tones.NAME), " *" if isinstance(required, list) and name in required else "")
        yield labelled(label, dotted(safe(kind, limit=60), safe(about, tones.QUIET, limit=200)), width=width)
    yield from _rest(len(properties), "argument")


def _kind(part: dict[str, Any]) -> str:
    """The types that an argument or its branches name, else its choices."""
    branches = part.get("anyOf", part.get("oneOf"))
    kinds: list[object] = []
    for branch in branches if isinstance(branches, list) else [part]:
        kind = branch.get("type", branch.get("enum")) if isinstance(branch, dict) else None
        kinds += kind[:_MOST_LISTED] if isinstance(kind, list) else [kind or "see Schema"]
    return "|".join(dict.fromkeys(map(str, kinds))) or "see Schema"


def _rest(count: int, noun: str) -> list[Line]:
    left = count - _MOST_LISTED
    return [line((f"and {counted(left, f'more {noun}')}", tones.QUIET))] if left > 0 else []


def _decision_word(decision: Decision) -> str:
    return decision.kind.replace("_", " ")
