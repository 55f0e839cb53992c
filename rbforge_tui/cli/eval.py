"""`rbforge eval`."""

from pathlib import Path

import click

from rbforge_core.debugger.evaluation.cases import read_cases
from rbforge_core.debugger.evaluation.triage import forged_triage, shipped_triage
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, warn


@click.group("eval")
def command() -> None:
    """Measure how well a set of tools does its job."""


@command.command("debugger")
@click.option(
    "--cases", metavar="FILE", help="JSON or YAML cases.  [default: the logs that ship with rbforge]"
)
@click.option("--tool", metavar="NAME", help="Score this forged tool instead of the shipped triage tool.")
@click.option("--model", metavar="NAME", help="Have the agent work each case with and without the debuggers.")
@click.option("--base-url", metavar="URL", help="The model's server.  [default: $OPENAI_BASE_URL]")
@click.option(
    "--max-iterations",
    type=click.IntRange(min=1),
    default=12,
    show_default=True,
    help="The most turns that the model gets for one attempt.",
)
@memory_option
@format_option
def debugger(
    cases: str | None,
    tool: str | None,
    model: str | None,
    base_url: str | None,
    max_iterations: int,
    memory: Path,
    as_json: bool,
) -> None:
    """Run a triage tool in the sandbox on logs whose faults are known.

    Only --tool needs a memory file.
    """
    from rbforge_core.debugger.evaluation.attempts import ModelEvaluator
    from rbforge_core.debugger.evaluation.report import evaluate

    if base_url and not model:
        raise click.UsageError("--base-url needs --model.")
    chosen = read_cases(cases)
    registry = Workspace(memory).registry
    triage = forged_triage(registry, tool) if tool else shipped_triage(registry)
    evaluator = (
        ModelEvaluator.of(model, base_url, max_iterations, triage.permit.proposal, warn) if model else None
    )
    report = evaluate(chosen, triage, evaluator)
    if as_json:
        say_json(report.to_dict())
    else:
        say("\n".join(report.lines()))
    for miss in report.misses():
        warn(miss)
