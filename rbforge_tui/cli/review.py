"""`rbforge review`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rbforge_core.base.clock import age
from rbforge_core.base.visible import visible
from rbforge_core.sandbox import Grant
from rbforge_core.tools.rehearsal.records import Rehearsals
from rbforge_core.tools.review.decisions import StaleError
from rbforge_core.tools.review.evidence import Evidence
from rbforge_tui.cli import held_calls
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.options import format_option, memory_option, name_argument, version_option
from rbforge_tui.cli.output import say, say_json, say_table, warn
from rbforge_tui.cli.packages import say_progress, say_trust_outcome
from rbforge_tui.cli.rehearsals_text import say_first_rehearsal, say_other_rehearsals
from rbforge_tui.cli.tool_text import decision_text, diff_text, open_to_read, say_decision, say_field

_DIGEST_HELP = "The digest that `review show` gave, or at least its first 8 characters."


@click.group("review")
def command() -> None:
    """Read the evidence on waiting tools and held calls, and decide."""


command.add_command(held_calls.calls)
command.add_command(held_calls.allow)
command.add_command(held_calls.deny)


@command.command("list")
@memory_option
@format_option
def list_queue(memory: Path, as_json: bool) -> None:
    """List what waits for review, oldest first."""
    workspace = open_to_read(memory)
    queue = workspace.queue()
    if as_json:
        say_json([item.to_dict() for item in queue])
    elif queue:
        rows = (
            (item.name, item.number, item.digest[:12], age(item.queued_at), item.reason) for item in queue
        )
        say_table(("NAME", "VERSION", "DIGEST", "AGE", "WHY"), rows)
    else:
        warn("Nothing waiting.")
    sys.exit(1 if workspace.damage() else 0)


@command.command()
@name_argument
@version_option
@click.option("--live-reads", is_flag=True, help="Let the rehearsals' GET and HEAD reach the asked hosts.")
@memory_option
@format_option
def show(name: str, number: int | None, live_reads: bool, memory: Path, as_json: bool) -> None:
    """Rehearse a version, and show what it would do, what it asks for, the findings and its diff."""
    workspace = open_to_read(memory)
    evidence = workspace.evidence(name, number)
    rehearsals = workspace.rehearsals(name, evidence.version.digest, live_reads=live_reads)
    evidence = evidence.with_rehearsals(rehearsals)
    if as_json:
        say_json(evidence.to_dict())
    else:
        _say_evidence(evidence)


@command.command()
@name_argument
@click.option("--digest", required=True, help=_DIGEST_HELP)
@click.option("--read", multiple=True, metavar="PATH", help="Grant reading this path.")
@click.option("--write", multiple=True, metavar="PATH", help="Grant writing this path.")
@click.option("--exec", multiple=True, metavar="PROGRAM", help="Grant starting this program.")
@click.option(
    "--host", "hosts", multiple=True, metavar="HOST|RULE", help="Grant NAME[:PORT], or 'GET NAME/v1/*'."
)
@click.option("--secret", "secrets", multiple=True, metavar="NAME", help="Grant using this secret.")
@click.option("--section", "sections", multiple=True, metavar="PATH", help="Grant this memory section.")
@click.option("--no-grant", is_flag=True, help="Grant nothing, whatever was asked for.")
@click.option("--trust-packages", is_flag=True, help="Also trust its packages, for other tools too.")
@click.option("--ask", is_flag=True, help="Make every call wait until you allow it.")
@click.option(
    "--expires", default="", metavar="WHEN", help="When the approval ends, such as 12h, 7d or 2030-01-31."
)
@click.option("--reason", default="", help="Kept with the decision.")
@click.option("--reopen", is_flag=True, help="Approve this version although another has replaced it.")
@memory_option
@format_option
def approve(
    name: str,
    digest: str,
    no_grant: bool,
    trust_packages: bool,
    ask: bool,
    expires: str,
    reason: str,
    reopen: bool,
    memory: Path,
    as_json: bool,
    **items: tuple[str, ...],
) -> None:
    """Approve a version, change its grant, or approve a revoked one again.

    It is granted what it asks for or, if any is given, only what --read, --write, --exec, --host,
    --secret and --section name. Relative paths start at the memory file's folder.
    Its packages are locked and installed first.
    """
    named = Grant.parse({key: list(values) for key, values in items.items()})
    if named and no_grant:
        raise click.UsageError("--no-grant cannot go with an option that grants something.")
    workspace = open_to_read(memory)
    used_to_ask = workspace.version(name).ask
    with _showing_difference():
        decision = workspace.review("command").approve(
            name,
            digest,
            grant=named if named or no_grant else None,
            expires=expires,
            ask=ask,
            reason=reason,
            seen=workspace.evidence(name, digest).standing if reopen else None,
            on_progress=say_progress,
        )
    if used_to_ask and not ask:
        warn("note: its calls no longer wait for you. To keep that, approve again with --ask")
    for caution in workspace.cautions(decision.grant):
        warn(f"note: {visible(caution)}")
    version = workspace.version(name, digest)
    if trust_packages and version.proposal.lock:
        say_trust_outcome(workspace.packages().trust(version.proposal.lock.names, say_progress))
    if not (decision.grant or no_grant) and version.trial and version.trial.missing:
        warn(
            f"note: it has no grant, and its trial was refused {visible(str(version.trial.missing))}. "
            "To give it that, approve again with --read, --write, --exec, --host or --section"
        )
    say_decision(decision, as_json)


@command.command()
@name_argument
@click.option("--reason", required=True, help="Returned to whoever next forges or runs the tool.")
@click.option("--digest", help=_DIGEST_HELP)
@memory_option
@format_option
def reject(name: str, reason: str, digest: str | None, memory: Path, as_json: bool) -> None:
    """Reject the version that waits. If its record was edited outside RBForge, this restores it."""
    with _showing_difference():
        say_decision(open_to_read(memory).review("command").reject(name, reason, digest=digest), as_json)


@command.command()
@name_argument
@click.option("--reason", default="", help="Returned to whoever next forges or runs the tool.")
@click.option("--digest", help="Refuse unless this is the active version.")
@memory_option
@format_option
def revoke(name: str, reason: str, digest: str | None, memory: Path, as_json: bool) -> None:
    """Stop the active version from running."""
    say_decision(open_to_read(memory).review("command").revoke(name, reason, digest=digest), as_json)


@contextmanager
def _showing_difference() -> Iterator[None]:
    try:
        yield
    except StaleError as error:
        if error.diffs:
            warn(f"What has changed since:{diff_text(error.diffs)}\n")
        raise


def _say_evidence(evidence: Evidence) -> None:
    version = evidence.version
    since = f"v{evidence.baseline.number} -> " if evidence.baseline else ""
    say_field("tool", f"{version.name} {since}v{version.number}  {version.proposal.category}")
    say_field("digest", version.digest)
    if evidence.waiting:
        say_field("WHY", evidence.reason)
    else:
        say_field("status", decision_text(version.decision) if version.decision else version.status)
    if version.origin.alert is not None:
        say_field("ALERT", f"forged after this passage was read: {version.origin.alert}")
    rehearsals = evidence.rehearsals or Rehearsals()
    say_first_rehearsal(rehearsals)
    for label, phrases in evidence.summary().items():
        say_field(label, " | ".join(phrase.text for phrase in phrases))
    for route in evidence.secrets:
        if not route.problem:
            say_field("secret", route)
    for package in evidence.packages:
        say_field("package", package)
    for caution in evidence.cautions:
        say_field("caution", caution)
    if evidence.offers:
        say_field("refused", f"{evidence.offers} (approve can grant it)")
    if rehearsals.narrower is not None:
        say_field("narrower", f"{rehearsals.narrower} would have served the rehearsals")
    for finding in evidence.findings:
        say_field(finding.severity.upper(), finding)
    if trial := version.trial:
        say_field("tried with", f"{visible(trial.arguments, width=200)} under {trial.containment}")
        for case in trial.cases:
            say_field("case", f"{case.name}: {case.verdict}  {case.detail}".rstrip())
    say_other_rehearsals(rehearsals)
    say(diff_text(evidence.diffs, evidence.findings))
    if evidence.waiting:
        decision = f"{shlex.quote(version.name)} --digest {version.digest[:12]}"
        say(pasteable(f"\nTo approve it: `rbforge review approve {decision}`"))
        say(pasteable(f"To reject it:  `rbforge review reject {decision} --reason TEXT`"))
