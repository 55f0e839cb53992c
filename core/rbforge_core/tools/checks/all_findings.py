"""All of a proposal's findings, the most severe first and few enough to read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import visible
from rbforge_core.tools.checks import code_findings, text_findings
from rbforge_core.tools.checks.access_findings import AccessCheck
from rbforge_core.tools.checks.analysis import SourceAnalysis
from rbforge_core.tools.checks.behaviour_findings import behaviour_findings
from rbforge_core.tools.checks.default_findings import default_findings
from rbforge_core.tools.checks.finding import Finding, by_severity
from rbforge_core.tools.checks.parsing import SourceError
from rbforge_core.tools.proposals.proposal import Proposal

_MOST_OF_A_KIND = 10
_LONGEST_MESSAGE = 200


def findings(proposal: Proposal, workspace: Path) -> tuple[Finding, ...]:
    """What a reviewer should look at. Source that cannot be read is itself a finding."""
    found = dict.fromkeys([*_in_code(proposal, workspace), *_in_text(proposal)])
    return tuple(trimmed(by_severity(found)))


def _in_code(proposal: Proposal, workspace: Path) -> Iterator[Finding]:
    try:
        analysis = SourceAnalysis(proposal)
    except InputError as error:
        line = error.line if isinstance(error, SourceError) else None
        yield Finding("high", "unreadable", f"the code was not analysed: {error}", line=line)
        return
    yield from default_findings(analysis.tree, analysis.entry, proposal.schema)
    said = set()
    for finding in AccessCheck(analysis, workspace).findings():
        # A low one only says where an argument goes, which once is enough.
        if finding.severity != "low" or finding.message not in said:
            said.add(finding.message)
            yield finding
    yield from behaviour_findings(analysis)
    yield from code_findings.dynamic_findings(analysis.names, analysis.flow)
    yield from code_findings.identifier_findings(proposal.source, analysis.names)


def _in_text(proposal: Proposal) -> Iterator[Finding]:
    parts = {
        "source": text_findings.numbered(proposal.source),
        "description": text_findings.numbered(proposal.description),
        "schema": text_findings.schema_lines(proposal.schema),
        "category": [(1, proposal.category)],
        "dependencies": list(enumerate(proposal.dependencies, 1)),
        "grant": list(enumerate((value for _, value in proposal.asks.items()), 1)),
    }
    yield from text_findings.encoding_findings(proposal.source)
    yield from text_findings.bare_cr_findings("source", proposal.source)
    yield from text_findings.bare_cr_findings("description", proposal.description)
    for part, lines in parts.items():
        yield from text_findings.hidden_findings(part, lines)
        yield from text_findings.secret_findings(part, lines)
    for part in ("description", "schema"):
        yield from text_findings.instruction_findings(part, parts[part])


def trimmed(ordered: list[Finding]) -> Iterator[Finding]:
    """The first few of each kind, with messages that are safe to show."""
    totals = Counter((each.severity, each.kind, each.part) for each in ordered)
    shown: Counter[tuple[str, str, str]] = Counter()
    for finding in ordered:
        group = finding.severity, finding.kind, finding.part
        shown[group] += 1
        if shown[group] <= _MOST_OF_A_KIND:
            more = totals[group] - _MOST_OF_A_KIND if shown[group] == _MOST_OF_A_KIND else 0
            message = visible(finding.message, width=_LONGEST_MESSAGE)
            yield replace(finding, message=message + (f" (and {more:,} more like it below)" if more else ""))
