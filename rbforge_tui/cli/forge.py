"""`rbforge forge`."""

import sys
from pathlib import Path
from typing import Any

import click

from rbforge_core.base.visible import visible
from rbforge_core.tools.proposals.files import read_proposal
from rbforge_core.tools.runs.running import Control
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.options import format_option, memory_option, rbmem_option
from rbforge_tui.cli.output import say, say_json, warn


@click.command("forge")
@click.argument(
    "proposals", nargs=-1, metavar="PROPOSAL...", type=click.Path(dir_okay=False, allow_dash=True)
)
@click.option("--kit", type=click.Choice(["debugger"]), help="Forge a set of tools that ships with rbforge.")
@click.option("--category", help="Use this category instead of the proposal's own.")
@click.option("--timeout", type=float, metavar="SECONDS", help="How long the test may take.")
@memory_option
@rbmem_option
@format_option
def command(
    proposals: tuple[str, ...],
    kit: str | None,
    category: str | None,
    timeout: float | None,
    memory: Path,
    rbmem_cli: str | None,
    as_json: bool,
) -> None:
    """Check, test and store tools.

    A PROPOSAL is a YAML or JSON file with forge_tool's fields, or a Python file with type hints and a
    docstring. The JSON report is forge_tool's result, or an array of them for several tools.
    """
    from rbforge_core.debugger.proposals import kit_proposals, without_copy_warnings

    if not proposals and not kit:
        raise click.UsageError("Give a PROPOSAL file, or --kit.")
    wanted = [read_proposal(path) for path in proposals] + (kit_proposals() if kit else [])
    workspace, control = Workspace(memory, rbmem_cli=rbmem_cli), Control(timeout)
    results: list[dict[str, Any]] = []
    for fields in wanted:
        result = workspace.forge(fields | ({"category": category} if category else {}), control)
        results.append(result if len(results) < len(proposals) else without_copy_warnings(result))
        if not as_json:
            _say_result(results[-1])
    if as_json:
        say_json(results if len(results) > 1 else results[0])
    sys.exit(0 if all(result["ok"] for result in results) else 1)


def _say_result(result: dict[str, Any]) -> None:
    digest = f"  {result['digest'][:12]}" if "digest" in result else ""
    say(f"{result['status']}  {visible(str(result['name']))}{digest}")
    if result["ok"]:
        say(f"  {visible(result['message'])}")
    else:
        warn(f"error: {result['error']}")
    if result.get("status") == "review_queued":
        say(pasteable(f"  To read it and decide, run `rbforge review show {result['name']}`."))
    for case in result.get("cases", ()):
        say(visible(f"  case {case['name']}: {case['verdict']}  {case['detail']}".rstrip()))
    for warning in (result.get("notice"), *result.get("warnings", ())):
        if warning:
            warn(f"warning: {visible(warning)}")
    if result.get("containment") == "uncontained":
        warn("warning: the test ran UNCONTAINED")
