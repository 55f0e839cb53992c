"""The lines above the tabs, which never scroll away. What does not fit is counted, alarms first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textual.content import Content

from rbforge_core.base.clock import age, local_time
from rbforge_core.tools.review.evidence import Evidence, SummaryPart
from rbforge_core.tools.versions.records import Status
from rbforge_screens.review.page import EvidencePage
from rbforge_screens.review.wording import finding_line, grant_words
from rbforge_widgets import tones
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import Line, labelled, wrap
from rbforge_widgets.text import counted, dotted, fit, safe, spread, styled

_LABEL = 8
_FAIR_ROWS = 3
_LONGEST_PHRASE = 600
_BANNER = f"{tones.ALARM} reverse"


class SummaryLine(NamedTuple):
    """A labelled line. One that is not `needed` is shown only where there is room."""

    label: str
    phrases: Sequence[SummaryPart]
    tone: str = tones.QUIET
    needed: bool = True


def summary_lines(page: EvidencePage, refresh_key: str) -> list[SummaryLine]:
    evidence = page.evidence
    notices = list(_notices(page, refresh_key))
    parts = evidence.summary()
    found = [*notices, SummaryLine("ASKS", parts["ASKS"]), SummaryLine("FOUND", parts["FOUND"])]
    # The trial stops at its first refusal, so it matters only without rehearsals or if it has an alarm.
    if page.progress.is_blind:
        found.append(SummaryLine("TRIAL", parts["TRIAL"]))
    elif alarms := [part for part in parts["TRIAL"] if part.alarm]:
        found.append(SummaryLine("TRIAL", alarms))
    if evidence.waiting and not evidence.changed:
        found.append(
            SummaryLine("WHY", [*_objection(evidence), SummaryPart(evidence.reason)], needed=not notices)
        )
    if evidence.cautions:
        found.append(
            SummaryLine("CAUTION", [SummaryPart(text) for text in evidence.cautions], tones.WARN, False)
        )
    return found


def title(evidence: Evidence, details_key: str, links_key: str, width: int) -> Content:
    """When the row is too narrow, everything else is cut before the digest."""
    version, baseline = evidence.version, evidence.baseline
    numbers = f" v{baseline.number} → v{version.number}" if baseline else f" v{version.number}"
    end = styled(numbers, "  ", (version.digest[:8], tones.ACCENT), "  ")
    hint = styled((details_key, tones.KEY), (" details", tones.QUIET))
    name = safe(version.name, tones.STRONG)
    name = fit(name, min(name.cell_length, width - end.cell_length - hint.cell_length - 2))
    source = next((diff for diff in evidence.diffs if diff.part == "source"), None)
    added, removed = (source.count("+"), source.count("-")) if source else (0, 0)
    changed = styled((f"+{added}", tones.GOOD), " ", (f"-{removed}", tones.BAD), " lines")
    counts = changed if baseline else safe(counted(added, "line"))
    start = name + end + Content("  ").join([counts, safe(version.proposal.category)])
    links = styled((links_key, tones.KEY), (" go to  ", tones.QUIET))
    if start.cell_length + links.cell_length + hint.cell_length + 2 <= width:
        hint = links + hint
    origin = safe(f"  {_origin(evidence)}", tones.QUIET)
    fits = start.cell_length + origin.cell_length + hint.cell_length + 2 <= width
    return spread(start + origin if fits else start, hint, width)


def laid_out(found: Sequence[SummaryLine], width: int, rows: int, details_key: str) -> list[Content]:
    """Share `rows` rows among `found`. Each needed line gets one row even if that exceeds `rows`."""
    room = width - _LABEL
    given = [int(entry.needed) for entry in found]
    whole = [len(_wrapped(entry.phrases, room)) for entry in found]
    alarms = [len(_wrapped([one for one in entry.phrases if one.alarm], room)) for entry in found]
    needed = [min(count, _FAIR_ROWS) * entry.needed for entry, count in zip(found, whole, strict=True)]
    for wanted in (alarms, needed, whole):
        while sum(given) < rows and (short := [at for at, count in enumerate(given) if count < wanted[at]]):
            given[min(short, key=given.__getitem__)] += 1
    return [
        (
            Content(" " * _LABEL)
            if place
            else safe(entry.label, entry.tone) + " " * (_LABEL - len(entry.label))
        )
        + row
        for entry, count in zip(found, given, strict=True)
        if count
        for place, row in enumerate(_fitted(entry.phrases, room, count, details_key))
    ]


def in_full(page: EvidencePage, refresh_key: str) -> Iterator[Line]:
    """Every phrase on a line of its own, with nothing left out."""
    evidence, version = page.evidence, page.evidence.version
    yield labelled("DIGEST", version.digest, width=_LABEL + 1)
    yield labelled("FORGED", f"{_origin(evidence)}, as {version.proposal.category}", width=_LABEL + 1)
    for entry in summary_lines(page, refresh_key):
        yield Line()
        for place, phrase in enumerate(entry.phrases):
            label = safe("-".rjust(_LABEL - 1) if place else entry.label, entry.tone)
            yield labelled(label, (phrase.text, tones.ALARM if phrase.alarm else ""), width=_LABEL + 1)
        yield from map(finding_line, evidence.findings if entry.label == "FOUND" else ())
    yield from (Line(), labelled("CLAIMS", ("in its own description:", tones.QUIET), width=_LABEL + 1))
    yield from text_view(version.proposal.description)


def _origin(evidence: Evidence) -> str:
    version = evidence.version
    if evidence.changed:
        return f"found {age(version.created_at)} ago"
    step = "" if version.origin.step is None else f" at step {version.origin.step}"
    return f"{age(version.created_at)} ago by {version.proposal.forged_by}{step}"


def _notices(page: EvidencePage, refresh_key: str) -> Iterator[SummaryLine]:
    evidence = page.evidence
    if page.stale:
        yield SummaryLine(
            "STALE", [SummaryPart(f"{page.stale.change}. {refresh_key} shows what waits now", True)], _BANNER
        )
    if evidence.changed:
        text = (
            f"its record was edited from outside, so it cannot run; rejecting puts v{page.stored.number} back"
        )
        yield SummaryLine("CHANGED", [*_objection(evidence), SummaryPart(text, True)], _BANNER)
    elif not evidence.waiting:
        yield _status_line(page)
    if (passage := evidence.version.origin.alert) is not None:
        yield SummaryLine("ALERT", [SummaryPart(f'forged after reading "{passage}"', True)], _BANNER)


def _objection(evidence: Evidence) -> list[SummaryPart]:
    """Why this version was rejected or revoked; else the same for the tool's last decision."""
    last = next((one for one in evidence.decisions if one.kind != "retried"), None)
    for decision in (evidence.version.decision, last):
        if decision and decision.kind in ("rejected", "revoked"):
            reason = f": {decision.reason}" if decision.reason else ""
            return [SummaryPart(f"v{decision.number} was {decision.kind}{reason}", True)]
    return []


def _status_line(page: EvidencePage) -> SummaryLine:
    """The status of a version that is not in the queue."""
    version = page.evidence.version
    if not (decision := version.decision):
        failed = version.status is Status.FAILED
        text = f"it failed: {version.reason}" if failed else "it neither waits nor holds an approval"
        return SummaryLine("STATUS", [SummaryPart(text, failed)])
    done = f"{decision.kind.replace('_', ' ')} by {decision.who} {age(decision.at)} ago"
    if version.status is not Status.ADMITTED:
        reason = f": {decision.reason}" if decision.reason else ""
        return SummaryLine("STATUS", [SummaryPart(version.status.upper(), True), SummaryPart(done + reason)])
    state = (
        "EXPIRED"
        if decision.expired
        else "active"
        if page.is_active
        else f"v{page.stored.number} replaced it"
    )
    phrases = [
        SummaryPart(state, decision.expired),
        SummaryPart(f"granted {grant_words(page.evidence, decision.grant)}"),
    ]
    if decision.ask:
        phrases.append(SummaryPart("each call waits for you"))
    if decision.expires_at:
        phrases.append(SummaryPart(f"until {local_time(decision.expires_at)}"))
    return SummaryLine("STATUS", [*phrases, SummaryPart(done)])


def _wrapped(phrases: Sequence[SummaryPart], width: int) -> list[Content]:
    """Join the phrases into rows. One that does not fit after the previous one starts a new row."""
    rows: list[Content] = []
    for text, alarm in phrases:
        shown = safe(text, tones.ALARM if alarm else "", limit=_LONGEST_PHRASE)
        if rows and (joined := dotted(rows[-1], shown)).cell_length <= width:
            rows[-1] = joined
        else:
            rows += wrap(Line(shown), width)
    return rows


def _fitted(phrases: Sequence[SummaryPart], width: int, rows: int, details_key: str) -> list[Content]:
    """As many whole phrases as `rows` rows hold, or the start of the first, and a count of the rest."""

    def more(shown: int) -> Content:
        rest = phrases[shown:]
        count = f"+{len(rest)} more " if rest else "more "
        return styled(
            (count, tones.ALARM if any(one.alarm for one in rest) else tones.WARN), (details_key, tones.KEY)
        )

    if len(whole := _wrapped(phrases, width)) <= rows:
        return whole
    best = None
    for shown in range(1, len(phrases)):
        lines = _wrapped(phrases[:shown], width)
        lines += [Content("")] * (rows - len(lines))
        if len(lines) > rows or lines[-1].cell_length + more(shown).cell_length + 2 > width:
            break
        # A row that would hold only the count is better spent on the start of the next phrase.
        best = [*lines[:-1], spread(lines[-1], more(shown), width)] if lines[-1] else None
    else:
        shown = len(phrases)
    if best:
        return best
    *start, last = _wrapped(phrases[:shown], width)[:rows]
    return [*start, spread(last.rstrip() + "…", more(shown), width)]
