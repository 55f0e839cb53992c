"""`rbforge runs`."""

from pathlib import Path

import click

from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json


@click.group("runs")
def command() -> None:
    """Work with the record of what was run."""


@command.command()
@click.argument("run_ids", metavar="[RUN]...", nargs=-1, type=click.IntRange(1, 2**63 - 1))
@click.option("--run", "more_ids", multiple=True, type=click.IntRange(1, 2**63 - 1), hidden=True)
@click.option("--tool", metavar="NAME", help="Only the runs of this tool.")
@click.option("--older-than", metavar="AGE", help="Only runs from before this, such as 30d or 2030-01-31.")
@click.option("--all", "everything", is_flag=True, help="Every run.")
@memory_option
@format_option
def purge(
    run_ids: tuple[int, ...],
    more_ids: tuple[int, ...],
    tool: str | None,
    older_than: str | None,
    everything: bool,
    memory: Path,
    as_json: bool,
) -> None:
    """Erase runs for good, with their arguments, results and output. Decisions stay."""
    from rbforge_core.base.clock import parse_moment
    from rbforge_core.hosts import alerts
    from rbforge_core.purging import RunSelection
    from rbforge_core.workspace import Workspace

    before = None if older_than is None else parse_moment(older_than, "an age", ago=True)
    selection = RunSelection(tool, run_ids + more_ids, before)
    if everything == (selection != RunSelection()):
        raise click.UsageError("Choose runs by RUN, --tool or --older-than, or else give --all.")
    workspace = Workspace(memory)
    purged = workspace.purge(selection)
    if purged.runs:
        alerts.erase_passages([str(workspace.folder), *purged.strands])
    if as_json:
        say_json({"runs": purged.runs, "events": purged.events})
    else:
        also = f" Events of goals that had text erased: {purged.events:,}." if purged.events else ""
        say(f"Erased {purged.runs:,} {'run' if purged.runs == 1 else 'runs'}.{also}")
