"""What each tab shows of a version's evidence."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from rbforge_core.base.clock import local_time
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.checks import Finding
from rbforge_core.tools.forge.cases import BROKEN
from rbforge_core.tools.review.diff import part_text
from rbforge_core.tools.review.evidence import AttemptedAccess, Evidence
from rbforge_core.tools.versions.records import Decision, Version
from rbforge_core.tools.versions.trial import Trial
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.diffs import LANGUAGES, diff_view
from rbforge_screens.common.outcomes import outcome_word
from rbforge_screens.review.listing import decision_word
from rbforge_screens.review.wording import SEVERITY_TONES, finding_text, grant_words
from rbforge_widgets import tones
from rbforge_widgets.code import json_text, note_lines, source_view, text_view
from rbforge_widgets.lines import Line, heading, labelled, line, wrap
from rbforge_widgets.text import Part, fit, milliseconds, rule, safe, styled

EFFECTS, DIFF = "Effects", "Diff"
TABS = (EFFECTS, DIFF, "Source", "Description", "Schema", "History")
FIRST_ROWS = 14
"""The rows of a tab that the smallest terminal shows."""
NARROW = 78
_MOST_FINDINGS_BELOW = 2
_LABEL = 13


def all_tabs(
    evidence: Evidence, versions: Sequence[Version], effects: Sequence[Line]
) -> dict[str, list[Line]]:
    """The first tab is `effects` and then the code, so that one screen holds both where they are short."""
    notes: dict[str, dict[int, list[Content]]] = {}
    for finding in evidence.findings:
        notes.setdefault(finding.part, {}).setdefault(finding.line or 0, []).append(_note(finding))

    def whole(part: str) -> list[Line]:
        text, own = part_text(evidence.version.proposal, part), notes.get(part, {})
        return note_lines(own.get(0, ())) + source_view(text, LANGUAGES.get(part, "text"), own)

    parts = map(whole, ("source", "description", "schema"))
    code = _code(evidence, notes)
    title = f"The code, compared with v{evidence.baseline.number}" if evidence.baseline else "The code"
    first = [*effects, Line(rule(NARROW - 2, safe(title, tones.QUIET))), *code]
    pages = (first, _diff(evidence, code), *parts, list(_history(evidence, versions)))
    return dict(zip(TABS, pages, strict=True))


def copyables(evidence: Evidence, tab: str) -> list[Copyable]:
    """What can be copied, with that of `tab` first."""
    version = evidence.version
    proposal, stem = version.proposal, f"{version.name}-v{version.number}"
    diff = "".join(
        f"--- {part}\n" + "".join(f"{one.sign}{one.text}\n" for one in lines)
        for part, lines in evidence.diffs
    )
    history = json_text([decision.to_dict() for decision in evidence.decisions])
    found = [
        Copyable(
            "the rehearsals", json_text(evidence.to_dict().get("rehearsals")), f"{stem}-rehearsals.json"
        ),
        Copyable("the diff", diff, f"{stem}.diff"),
        Copyable("the source", proposal.source, f"{stem}.py"),
        Copyable("the description", proposal.description, f"{stem}.txt"),
        Copyable("the schema", part_text(proposal, "schema"), f"{stem}-schema.json"),
        Copyable("the decisions", history, f"{version.name}-decisions.json"),
        Copyable("the digest", version.digest, f"{stem}.digest"),
    ]
    return [found.pop(TABS.index(tab)), *found]


def _note(finding: Finding, *, placed: bool = True) -> Content:
    text = finding.message if placed else finding_text(finding)
    severity = (f"{finding.severity.upper():<7} ", SEVERITY_TONES[finding.severity])
    return styled(severity, (text, "" if finding.severity == "low" else tones.STRONG))


def _code(evidence: Evidence, notes: dict[str, dict[int, list[Content]]]) -> list[Line]:
    placed = {part: {at: note for at, note in own.items() if at} for part, own in notes.items()}
    lines = diff_view(evidence.diffs, evidence.version.proposal, placed)
    if evidence.diffs and evidence.diffs[0].part == "source":
        # The title gives the source's counts, and a small terminal needs the row.
        del lines[0]
    return lines


def _diff(evidence: Evidence, lines: list[Line]) -> list[Line]:
    shown = {(part, one.number) for part, lines in evidence.diffs for one in lines if one.number}
    outside_diff = [finding for finding in evidence.findings if (finding.part, finding.line) not in shown]
    serious = note_lines(_note(one, placed=False) for one in outside_diff if one.severity != "low")
    minor = note_lines(_note(one, placed=False) for one in outside_diff if one.severity == "low")
    end = [heading("Elsewhere"), *minor] if minor else []
    return [*_findings_below(evidence, serious + lines), *serious, *lines, *end]


def _findings_below(evidence: Evidence, lines: Sequence[Line]) -> list[Line]:
    """Notes above the diff for high findings that lie below the first screen of a small terminal."""
    rows, seen = 0, []
    for one in lines[:FIRST_ROWS]:
        rows += len(wrap(one, NARROW))
        if one.mark and rows <= FIRST_ROWS - _MOST_FINDINGS_BELOW:
            seen.append(one.text)
    below = []
    for finding in evidence.findings:
        if finding.severity == "high" and finding.line:
            if _note(finding) in seen:
                seen.remove(_note(finding))
            else:
                below.append(finding)
    arrow = safe("    ↓ ", tones.WARN)
    return [Line(_note(finding, placed=False), arrow) for finding in below[:_MOST_FINDINGS_BELOW]]


def trial_lines(evidence: Evidence) -> Iterator[Line]:
    """The call with no grant that the version got when it was forged."""
    trial = evidence.version.trial
    if trial is None:
        yield line(("NOT TRIED", tones.ALARM), " Nothing was observed, because:")
        yield from text_view(evidence.problem)
        return
    yield from _accesses(evidence)
    if trial.outcome == Outcome.BLOCKED:
        yield line(("It stopped at a refusal, so what it does after that was not observed.", tones.WARN))
    else:
        yield line(("Other arguments, or a grant, may lead it to do what was not observed.", tones.QUIET))
    yield Line()
    yield from _conditions(trial)
    for title, text in (("Problem", trial.problem), ("Output", trial.stdout), ("Errors", trial.stderr)):
        if text:
            yield from (Line(), heading(title), *text_view(text))


def _accesses(evidence: Evidence) -> Iterator[Line]:
    """What was asked for, tried and refused, side by side."""

    def row(asked: Part, tried: Part, result: Part, access: Part, mark: bool = False) -> Line:
        columns = fit(styled(asked), 11) + fit(styled(tried), 14) + fit(styled(result), 9)
        return Line(styled(access), columns, mark=mark, words=False)

    def tried(attempt: AttemptedAccess) -> Line:
        asked = "yes" if attempt.asked else ("NOT ASKED", tones.ALARM)
        result = "allowed" if attempt.allowed else ("REFUSED", tones.WARN)
        return row(asked, "yes", result, evidence.item_text(attempt.key, attempt.target), not attempt.asked)

    titles = (heading(title).text for title in ("asked", "tried", "sandbox", "access"))
    yield row(next(titles), next(titles), next(titles), next(titles))
    yield from map(tried, sorted(evidence.attempts, key=lambda attempt: attempt.asked))
    for ask in evidence.asks:
        if not ask.observed:
            yield row("yes", ("not observed", tones.WARN), "", evidence.item_text(ask.key, ask.value))
    if not (evidence.attempts or evidence.asks):
        yield row("nothing", "not observed", "", ("no file, program, host or section", tones.QUIET))


def _conditions(trial: Trial) -> Iterator[Line]:
    contained = ("UNCONTAINED", tones.ALARM) if trial.containment == "uncontained" else trial.containment
    yield labelled(
        "outcome", outcome_word(trial.outcome), f" after {milliseconds(trial.duration_ms)}", width=_LABEL
    )
    yield labelled("containment", contained, ", with no grant", width=_LABEL)
    yield labelled("arguments", trial.arguments, width=_LABEL)
    for case in trial.cases:
        broken = case.verdict == BROKEN
        verdict = (case.verdict.upper(), tones.ALARM) if broken else case.verdict
        detail = (f": {case.detail}" if case.detail else "", tones.QUIET)
        yield labelled("case", verdict, f" {case.name}", detail, width=_LABEL, mark=broken)
    if not trial.cases:
        yield labelled("cases", ("none were run", tones.QUIET), width=_LABEL)


def _history(evidence: Evidence, versions: Sequence[Version]) -> Iterator[Line]:
    for version in reversed(versions):
        here = ("  this one", tones.ACCENT) if version.id == evidence.version.id else ""
        yield line((f"v{version.number}", tones.STRONG), f"  {version.digest[:8]}  {version.status}", here)
        for decision in evidence.decisions:
            if decision.number == version.number:
                yield from _decision(evidence, decision)
        yield _dated(version.created_at, styled(f"forged by {version.proposal.forged_by}"))


def _decision(evidence: Evidence, decision: Decision) -> Iterator[Line]:
    terms = f": {grant_words(evidence, decision.grant)}" if decision.grant else ""
    until = f", until {local_time(decision.expires_at)}" if decision.expires_at else ""
    by = f" by {decision.who}", (f" ({decision.route})", tones.QUIET)
    yield _dated(decision.at, styled(decision_word(decision), *by, terms, until))
    if decision.reason:
        yield _dated("", safe(f'"{decision.reason}"', tones.QUIET))


def _dated(stamp: str, text: Content) -> Line:
    return Line(text, safe(f"  {local_time(stamp):<18}", tones.QUIET))
