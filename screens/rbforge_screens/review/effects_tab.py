"""What Review says of a version's rehearsals: the opening sentence, the Effects tab and the full list."""

import json
import os
from collections.abc import Callable, Iterator, Sequence

from textual.content import Content

from rbforge_core.sandbox import Grant, Outcome
from rbforge_core.sandbox.changes import some_paths
from rbforge_core.tools.checks import Finding
from rbforge_core.tools.rehearsal.records import ProbeKind, Rehearsal
from rbforge_core.tools.review.evidence import Evidence
from rbforge_core.tools.runs.records import Run
from rbforge_screens.common.effects import (
    EffectItem,
    compared_lines,
    effect_items,
    effects_clause,
    effects_lines,
    effects_sentence,
    item_lines,
    remark_lines,
)
from rbforge_screens.review import packages
from rbforge_screens.review.rehearser import RehearsalProgress
from rbforge_screens.review.tab_lines import FIRST_ROWS, NARROW
from rbforge_screens.review.wording import finding_line, grant_words, secret_line
from rbforge_widgets import tones
from rbforge_widgets.code import json_view, text_view
from rbforge_widgets.lines import Line, heading, labelled, line, wrap
from rbforge_widgets.text import Part, counted, rule, safe, styled

KeyFor = Callable[[str], str]
"""From one of Review's verbs to its key."""

_Further = tuple[Rehearsal, list[EffectItem]]

_ORDINARY = (ProbeKind.CASE, ProbeKind.CHOICE, ProbeKind.CONSTANT, ProbeKind.DATE)
_MOST_FINDINGS_MOVED = 2
_LABEL = 9
_DESCRIPTION_SHOWN, _ONE_ROW, _TWO_ROWS = 200, 56, 125
_RESULT_SHOWN = 2000


def opening(evidence: Evidence, progress: RehearsalProgress) -> Content:
    """What the tool would do, in a sentence or two, and how far the rehearsals have come."""
    rehearsals = _rehearsals(progress)
    if not rehearsals and progress.ended:
        return safe("It could not be rehearsed, so what it would do is not known.", tones.ALARM)
    if not (rehearsals and progress.found):
        return safe("Rehearsing it, to see what it would do. Nothing will be real…", tones.ACCENT)
    first = rehearsals[0]
    parts: list[Part] = [effects_sentence(first.run)]
    if further := effects_clause([item for _, items in _further_effects(rehearsals)[0] for item in items]):
        parts += [" In other rehearsals it would also ", further, "."]
    if high := sum(finding.severity == "high" for finding in evidence.findings):
        parts += [" It has ", (counted(high, "HIGH finding"), tones.ALARM), "."]
    if progress.found.left_out:
        parts.append((" Part of its grant was left out.", tones.WARN))
    if progress.problem:
        parts.append((" Not every rehearsal ran.", tones.ALARM))
    elif not progress.ended:
        parts.append((f" Rehearsed {len(rehearsals)} of {progress.found.planned}…", tones.ACCENT))
    elif evidence.waiting:
        parts.append(" It waits for you.")
    return styled(*parts)


def overview(evidence: Evidence, progress: RehearsalProgress, key_for: KeyFor) -> Iterator[Line]:
    """The tool's claim, its effects and the findings."""
    claim = " ".join(evidence.version.proposal.description.split())
    says = _field("it says", safe(claim, limit=_DESCRIPTION_SHOWN))
    rehearsals = _rehearsals(progress)
    leading, trailing = _further_effects(rehearsals)
    effects = [
        *(_first(rehearsals[0], evidence) if rehearsals else ()),
        *_further_lines(leading),
        *_limits(evidence, progress, key_for),
    ]
    listed = list(filter(_is_listed, evidence.findings))
    worst = [one for one in listed if one.severity != "low"][:_MOST_FINDINGS_MOVED]
    # A long list of effects must not push the worst findings off the first screen of a small terminal.
    rows = sum(len(wrap(one, NARROW)) for one in (says, *effects[:FIRST_ROWS], *map(finding_line, worst)))
    moved = worst if rows > FIRST_ROWS else []
    yield from (says, *map(finding_line, moved), *effects, *map(finding_line, listed[len(moved) :]))
    yield from _cases(rehearsals)
    yield from (secret_line(route, "The grant sheet can set it.") for route in evidence.secrets)
    yield from packages.package_lines(evidence)
    yield from packages.trust_hint(evidence, key_for("trust"))
    yield from _further_lines(trailing)
    requests = [request for rehearsal in rehearsals for request in rehearsal.run.requests]
    if not progress.live_reads and any(request.method in ("GET", "HEAD") for request in requests):
        kept_back = "No server was asked, so with real replies it may do more. "
        live = (
            (key_for("rehearse_live"), tones.KEY),
            (" rehearses with its GET requests really sent.", tones.QUIET),
        )
        yield _field("note", (kept_back, tones.QUIET), *live)
    if rehearsals:
        key = (key_for("diffs"), tones.KEY)
        count = counted(len(rehearsals), "rehearsal")
        yield line(key, (f" opens the diffs and bodies of {count}. Nothing in them was real.", tones.QUIET))


def in_full(evidence: Evidence, progress: RehearsalProgress) -> Iterator[Line]:
    """Each rehearsal with why it was tried, its diffs, its requests' bodies and its result."""
    rehearsals = _rehearsals(progress)
    for number, rehearsal in enumerate(rehearsals, 1):
        run, approved = rehearsal.run, rehearsal.approved
        yield title_line(f"Rehearsal {number} of {len(rehearsals)}")
        yield _field("why", rehearsal.why)
        yield _field("given", safe(_json(rehearsal.arguments), limit=_RESULT_SHOWN))
        yield line(effects_sentence(run))
        yield from _cases([rehearsal])
        yield from map(finding_line, (one for one in evidence.findings if one.run_id == run.id))
        if approved:
            yield line(
                f"The approved v{approved.number}, on the same arguments: ", effects_sentence(approved)
            )
            yield from compared_lines(run, approved)
        earlier = (at for at, one in enumerate(rehearsals[: number - 1], 1) if _is_same(one.run, run))
        if effect_items(run) and (same := next(earlier, None)):
            yield line((f"Its files and requests are exactly those of rehearsal {same}.", tones.QUIET))
            yield from remark_lines(run, evidence.folder)
        else:
            yield from effects_lines(run, evidence.folder, details=True)
        yield from _ending(run)
        yield Line()
    if progress.problem:
        yield line(("Rehearsing stopped: ", tones.ALARM), progress.problem)
    elif not progress.ended:
        yield line(("More rehearsals are under way…", tones.ACCENT))


def title_line(title: str) -> Line:
    return Line(rule(NARROW - 2, safe(title, tones.STRONG)), mark=True)


def _rehearsals(progress: RehearsalProgress) -> Sequence[Rehearsal]:
    return progress.found.items if progress.found else ()


def _further_effects(rehearsals: Sequence[Rehearsal]) -> tuple[list[_Further], list[_Further]]:
    """The later rehearsals that did something which no earlier one did, each with just those effects.

    The first list has the ordinary calls and all that delete, deletions first. The second has the rest.
    """
    seen = {item.key for rehearsal in rehearsals[:1] for item in effect_items(rehearsal.run)}
    deleting, ordinary, others = [], [], []
    for rehearsal in rehearsals[1:]:
        if items := [item for item in effect_items(rehearsal.run) if item.key not in seen]:
            seen |= {item.key for item in items}
            if items[0].kind == "deleted":
                deleting.append((rehearsal, items))
            elif rehearsal.probe.kind in _ORDINARY:
                ordinary.append((rehearsal, items))
            else:
                others.append((rehearsal, items))
    return deleting + ordinary, others


def _first(rehearsal: Rehearsal, evidence: Evidence) -> Iterator[Line]:
    run, approved = rehearsal.run, rehearsal.approved
    yield _field("given", safe(_json(rehearsal.arguments), limit=_TWO_ROWS))
    if approved:
        yield from compared_lines(run, approved)
        if approved.outcome != run.outcome:
            yield _field(f"v{approved.number}", effects_sentence(approved))
        yield from remark_lines(run, evidence.folder)
    else:
        yield from effects_lines(run, evidence.folder)
    if read := [one.target for one in run.effects if one.key == "read" and one.allowed and not run.changes]:
        paths = some_paths(list(dict.fromkeys(read)), os.path.realpath(evidence.folder))
        yield _field(
            "reads",
            safe(paths, limit=_TWO_ROWS),
            (" (the tool's own account, which may be incomplete)", tones.QUIET),
        )
    if run.ok:
        yield _field("returns", safe(_json(run.result), limit=_TWO_ROWS))
    elif not (run.outcome is Outcome.BLOCKED and run.missing):
        yield _field(safe("error", tones.BAD), safe(run.error, limit=_TWO_ROWS))


def _limits(evidence: Evidence, progress: RehearsalProgress, key_for: KeyFor) -> Iterator[Line]:
    """What the rehearsals were not given, and the key that gives it."""
    if outside := _outside(evidence):
        words = safe(grant_words(evidence, outside), limit=_TWO_ROWS)
        step = (key_for("rehearse_outside"), tones.KEY), " rehearses with that too."
        yield _field(safe("left out", tones.WARN), words, ", as it is outside the workspace. ", *step)
    if progress.problem:
        again = (key_for("rehearse"), tones.KEY), " rehearses it again."
        yield _field(
            safe("stopped", tones.ALARM),
            safe(progress.problem.rstrip("."), limit=_RESULT_SHOWN),
            ". ",
            *again,
        )


def _outside(evidence: Evidence) -> Grant:
    """The rest of what was left out cannot be granted at all, which the ASKS line says."""
    left_out = evidence.rehearsals.left_out.items() if evidence.rehearsals else ()
    return Grant.of(ask[:2] for ask in evidence.asks if ask.grantable and ask[:2] in left_out)


def _further_lines(further: Sequence[_Further]) -> Iterator[Line]:
    for rehearsal, items in further:
        arguments = safe(_json(rehearsal.arguments), limit=_ONE_ROW)
        yield _field("given", arguments, safe(f"  {rehearsal.why}", tones.QUIET, limit=_TWO_ROWS))
        yield from item_lines(items)


def _cases(rehearsals: Sequence[Rehearsal]) -> Iterator[Line]:
    for one in rehearsals:
        if one.case:
            verdict = ("passed", tones.GOOD) if one.passed else ("BROKEN", tones.ALARM)
            detail = safe(f": {one.detail}" if one.detail else "", tones.QUIET, limit=_TWO_ROWS)
            yield _field("case", verdict, f" {one.case}", detail)


def _is_listed(finding: Finding) -> bool:
    """A low finding on a line is left to the code, where it stands under that line."""
    return finding.severity != "low" or not finding.line


def _is_same(one: Run, other: Run) -> bool:
    def requests(run: Run) -> list[tuple[str, str, str]]:
        return [(request.method, request.url, request.body) for request in run.requests]

    return (one.changes, one.programs, requests(one)) == (other.changes, other.programs, requests(other))


def _ending(run: Run) -> Iterator[Line]:
    if run.ok:
        yield from (heading("returns"), *json_view(run.result, limit=_RESULT_SHOWN))
    else:
        yield from (heading("error"), *text_view(run.error, limit=_RESULT_SHOWN))
    if printed := run.stdout + run.stderr:
        yield from (heading("prints"), *text_view(printed, limit=_RESULT_SHOWN))


def _field(label: str | Content, *parts: Part) -> Line:
    return labelled(label, *parts, width=_LABEL)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
