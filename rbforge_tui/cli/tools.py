"""`rbforge tools`."""

import json
import sys
from pathlib import Path

import click

from rbforge_core.base.visible import visible
from rbforge_core.tools.review.diff import as_dict, diff, part_text
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.options import format_option, memory_option, name_argument, version_option
from rbforge_tui.cli.output import say, say_json, say_table, warn
from rbforge_tui.cli.tool_text import (
    decision_text,
    diff_text,
    open_to_read,
    say_decision,
    say_field,
    say_numbered,
)


@click.group("tools")
def command() -> None:
    """List, read, compare, roll back and remove tools."""


@command.command("list")
@click.option("--search", metavar="TEXT", help="Only the tools that match, best first.")
@memory_option
@format_option
def list_tools(search: str | None, memory: Path, as_json: bool) -> None:
    """List every tool with its state."""
    workspace = open_to_read(memory)
    tools = [workspace.tool(name) for name in workspace.search(search)] if search else workspace.tools()
    if as_json:
        say_json([tool.to_dict() for tool in tools])
    elif tools:
        rows = []
        for tool in tools:
            runs, failed = tool.metrics.usage_count, tool.metrics.failure_count
            waiting = f"v{tool.waiting}" if tool.waiting else ""
            rows.append((tool.name, tool.state, tool.number, tool.category, runs, failed, waiting))
        say_table(("NAME", "STATE", "VERSION", "CATEGORY", "RUNS", "FAILED", "WAITING"), rows)
    else:
        warn(f"No tools in {memory}." if workspace.exists() else f"There is no {memory} here.")
    sys.exit(1 if workspace.damage() else 0)


@command.command()
@name_argument
@version_option
@memory_option
@format_option
def show(name: str, number: int | None, memory: Path, as_json: bool) -> None:
    """Show a tool's description, grant, schema and source."""
    workspace = open_to_read(memory)
    tool, version = workspace.tool(name), workspace.version(name, number)
    proposal = version.proposal
    if as_json:
        say_json(
            tool.to_dict() | version.to_dict() | proposal.fields() | {"granted": version.grant.to_dict()}
        )
        return
    say_field("tool", f"{name} v{version.number}")
    say_field("state", tool.state if version.number == tool.number else version.status)
    say_field("digest", version.digest)
    say_field("category", proposal.category)
    say_field("grant", version.grant)
    say_field("runs", f"{tool.metrics.usage_count}, of which {tool.metrics.failure_count} failed")
    if version.decision or version.reason:
        say_field("why", decision_text(version.decision) if version.decision else version.reason)
    if tool.waiting:
        say_field("waiting", pasteable(f"v{tool.waiting}: see `rbforge review show {name}`"))
    for part in ("description", "schema", "source"):
        say_numbered(part, part_text(proposal, part))


@command.command()
@name_argument
@memory_option
@format_option
def history(name: str, memory: Path, as_json: bool) -> None:
    """List a tool's versions, and who decided what on each."""
    workspace = open_to_read(memory)
    decisions = workspace.decisions(name)[::-1]
    versions = [
        (version, [decision for decision in decisions if decision.number == version.number])
        for version in workspace.versions(name)
    ]
    if as_json:
        say_json(
            [version.to_dict() | {"decisions": [one.to_dict() for one in own]} for version, own in versions]
        )
        return
    for version, own in versions:
        forged = f"{version.created_at[:19]}Z by {version.proposal.forged_by}"
        say(visible(f"v{version.number}  {version.digest[:12]}  {version.status}  forged {forged}"))
        for decision in own:
            say(f"    {decision_text(decision)}")


@command.command("diff")
@name_argument
@click.argument("old", type=int)
@click.argument("new", type=int)
@memory_option
@format_option
def diff_versions(name: str, old: int, new: int, memory: Path, as_json: bool) -> None:
    """Show what differs between two versions."""
    workspace = open_to_read(memory)
    diffs = diff(workspace.version(name, old).proposal, workspace.version(name, new).proposal)
    if as_json:
        say_json(as_dict(diffs))
    else:
        say(diff_text(diffs).lstrip("\n") or "no difference")


@command.command()
@name_argument
@click.argument("to", metavar="[VERSION]", type=int, required=False)
@memory_option
@format_option
def rollback(name: str, to: int | None, memory: Path, as_json: bool) -> None:
    """Make an earlier version active again, with the grant that it had."""
    say_decision(open_to_read(memory).review("command").rollback(name, to), as_json)


@command.command()
@name_argument
@memory_option
@format_option
def remove(name: str, memory: Path, as_json: bool) -> None:
    """Take a tool out of the memory file. Its history stays in the ledger."""
    say_decision(open_to_read(memory).review("command").remove(name), as_json)


@command.command()
@name_argument
@click.option("--save", nargs=2, type=(int, str), metavar="RUN_ID CASE", help="Save a run as a case.")
@click.option("--delete", metavar="CASE", help="Delete a case.")
@memory_option
@format_option
def cases(name: str, save: tuple[int, str] | None, delete: str | None, memory: Path, as_json: bool) -> None:
    """List the saved cases that each new version has to pass."""
    workspace = open_to_read(memory)
    workspace.tool(name)
    if save:
        run = workspace.past_run(save[0])
        if run.name != name:
            raise click.BadParameter(f"run {run.id} is a run of {visible(run.name)}.", param_hint="--save")
        workspace.save_case(run, save[1])
    if delete:
        workspace.delete_case(name, delete)
    saved = workspace.cases(name)
    if as_json:
        say_json([vars(case) for case in saved])
    else:
        rows = ((case.name, visible(json.dumps(case.arguments), width=70)) for case in saved)
        say_table(("CASE", "ARGUMENTS"), rows)
