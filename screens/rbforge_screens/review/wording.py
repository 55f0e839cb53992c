"""How findings, secrets and grants are worded in Review."""

from rbforge_core.sandbox import Grant
from rbforge_core.sandbox.secret_store import SecretRoute
from rbforge_core.tools.checks import Finding
from rbforge_core.tools.review.evidence import Evidence, by_power
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled
from rbforge_widgets.text import Text, safe, styled

SEVERITY_TONES = {"high": tones.ALARM, "medium": tones.WARN, "low": tones.QUIET}


def finding_text(finding: Finding) -> str:
    """Its message, after its place, such as `line 7` or `description line 2`, if it has one."""
    if finding.part == "source":
        place = f"line {finding.line}" if finding.line else ""
    elif finding.run_id:
        place = ""
    else:
        place = f"{finding.part} line {finding.line}" if finding.line else finding.part
    return f"{place}: {finding.message}" if place else finding.message


def finding_line(finding: Finding) -> Line:
    label = safe(finding.severity.upper(), SEVERITY_TONES[finding.severity])
    return labelled(
        label, (finding_text(finding), "" if finding.severity == "low" else tones.STRONG), width=9
    )


def secret_line(route: SecretRoute, how_to_set: Text) -> Line:
    """Which hosts the secret goes to, or why it would go nowhere."""
    if not route.is_set:
        where = styled((" is not set, so every run would be refused. ", tones.WARN), how_to_set)
    elif route.problem:
        where = safe(f" {route.problem}.", tones.WARN)
    else:
        where = safe(f" goes only to {', '.join(route.hosts)}. The tool never sees it.")
    return labelled(safe("SECRET", tones.KEY), (route.name, tones.STRONG), where, width=9)


def grant_words(evidence: Evidence, grant: Grant) -> str:
    return ", ".join(evidence.item_text(*item) for item in by_power(grant)) or "no grant"
