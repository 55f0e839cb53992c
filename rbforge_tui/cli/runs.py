"""`rbforge runs`."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rbforge_core.base.visible import visible
from rbforge_tui.cli import effects_text
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, say_table, warn
from rbforge_tui.cli.tool_text import say_field

if TYPE_CHECKING:
    from rbforge_core.base.data import Json
    from rbforge_core.tools.runs.records import Run
    from rbforge_core.tools.undo.undoing import UndoPreview
    from rbforge_core.workspace import Workspace

_RUN_ID = click.IntRange(1, 2**63 - 1)


@click.group("runs")
def command() -> None:
    """See what was run and what it did, take it back, or erase its record."""


@command.command("list")
@click.option("--tool", metavar="NAME", help="Only the runs of this tool.")
@click.option("--path", metavar="PATH", help="Only runs that changed this file, folder or section:PATH.")
@click.option(
    "--limit", type=click.IntRange(1, 2**31), default=200, show_default=True, help="The most to list."
)
@memory_option
@format_option
def list_runs(tool: str | None, path: str | None, limit: int, memory: Path, as_json: bool) -> None:
    """List runs, trials and undos, newest first. A relative --path starts at the workspace."""
    from rbforge_core.workspace import Workspace

    runs = _without_dead_holds(Workspace(memory)).runs(tool, limit, path=path and os.path.expanduser(path))
    if as_json:
        say_json([_brief(run) for run in runs])
    elif runs:
        rows = (
            (run.id, f"{run.started_at[:19]}Z", run.name, run.kind, _outcome(run), _effects_cell(run))
            for run in runs
        )
        say_table(("RUN", "STARTED", "TOOL", "KIND", "OUTCOME", "EFFECTS"), rows)
    else:
        warn("No runs match." if tool or path else "Nothing has been run.")


@command.command()
@click.argument("run_id", metavar="RUN", type=_RUN_ID)
@memory_option
@format_option
def show(run_id: int, memory: Path, as_json: bool) -> None:
    """Show a run's record: its changes with their diffs, its requests and its programs."""
    from rbforge_core.workspace import Workspace

    run = _without_dead_holds(Workspace(memory)).past_run(run_id)
    if as_json:
        say_json(_whole(run))
        return
    say_field("Run", f"{run.id} ({run.kind}) of {run.name}" + (f" v{run.number}" if run.number else ""))
    say_field("Started", f"{run.started_at[:19]}Z")
    if run.origin.worker:
        say_field("Worker", run.origin.worker)
    say_field("Grant", "not recorded yet" if run.outcome == "unfinished" and not run.grant else run.grant)
    say_field("Arguments", visible(run.arguments or "(too large to keep)", width=500))
    say_field("Outcome", f"{run.outcome}: {run.error}" if run.error else _outcome(run))
    say()
    if run.is_held:
        say(pasteable("It is held until you allow or deny it. `rbforge review calls` shows how."))
    elif run.outcome in ("unfinished", "unknown") and not run.changes:
        say("Its end was not seen, so what it changed may not be recorded.")
    else:
        effects_text.say_effects(run, diffs=True)


@command.command()
@click.argument("run_id", metavar="RUN", type=_RUN_ID)
@click.option(
    "--path", "paths", multiple=True, metavar="PATH", help="Only this file, folder or section:PATH."
)
@click.option("--dry-run", is_flag=True, help="Show what it would do, and change nothing.")
@memory_option
@format_option
def undo(run_id: int, paths: tuple[str, ...], dry_run: bool, memory: Path, as_json: bool) -> None:
    """Put back the files and sections that a run changed.

    If any of them has been edited since, nothing is changed; pick the others with --path. The undo is
    recorded as a run, and can itself be undone.
    """
    from rbforge_core.workspace import Workspace

    workspace = Workspace(memory)
    preview = workspace.undo_preview(run_id, paths or None)
    done = None if preview.refusal or dry_run else workspace.undo(run_id, paths or None)
    if as_json:
        say_json(preview.to_dict() | {"undoes": run_id, "run_id": done.id if done else None})
    elif not preview.refusal:
        _say_undo(run_id, preview, done)
    if preview.refusal:
        warn(pasteable(f"error: {visible(preview.refusal)}"))
        for path in preview.conflicts:
            warn(f"  {visible(path)}")
        if {change.path for change in preview.changes} - set(preview.conflicts):
            warn(pasteable(f"To undo the others, pick them: `rbforge runs undo {run_id} --path FILE`"))
        if not as_json:
            _say_requests(preview)
        sys.exit(1)


@command.command()
@click.argument("run_ids", metavar="[RUN]...", nargs=-1, type=_RUN_ID)
@click.option("--run", "more_ids", multiple=True, type=_RUN_ID, hidden=True)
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
    if purged.runs or purged.calls:
        alerts.erase_passages([str(workspace.folder), *purged.strands])
    if as_json:
        say_json({"runs": purged.runs, "events": purged.events, "calls": purged.calls})
    else:
        also = f" Events of goals that had text erased: {purged.events:,}." if purged.events else ""
        also += f" Calls of agents that had text erased: {purged.calls:,}." if purged.calls else ""
        say(f"Erased {purged.runs:,} {'run' if purged.runs == 1 else 'runs'}.{also}")


def _brief(run: "Run") -> "Json":
    return {
        "run_id": run.id,
        "name": run.name,
        "version": run.number,
        "kind": str(run.kind),
        "started_at": run.started_at,
        "ok": run.ok,
        "outcome": str(run.outcome),
        "changes": [{"path": change.path, "change": change.change} for change in run.changes],
        "requests": [{"method": request.method, "url": request.url} for request in run.requests],
    }


def _whole(run: "Run") -> "Json":
    record = run.execution().to_dict()
    values = _brief(run) | run.to_dict()
    # The ledger has the tool's metrics as they are now, not as they were then.
    del values["metrics"]
    return values | {
        **{key: record[key] for key in ("changes", "requests", "programs", "skipped", "overlapped")},
        "arguments": json.loads(run.arguments or "null"),
        "grant": run.grant.to_dict(),
        "digest": run.digest,
    }


def _without_dead_holds(workspace: "Workspace") -> "Workspace":
    """Reading the queue cancels the held calls whose process has died, so that none is said to wait."""
    workspace.held_calls.ids()
    return workspace


def _outcome(run: "Run") -> str:
    return "waits for you" if run.is_held else run.outcome


def _effects_cell(run: "Run") -> str:
    if not (run.changes or run.requests or run.programs):
        return "-"
    marks = [
        mark for mark, holds in (("overlapped", run.overlapped), ("cannot be undone", run.no_undo)) if holds
    ]
    return "; ".join([effects_text.effects_summary(run), *marks])


def _say_undo(run_id: int, preview: "UndoPreview", done: "Run | None") -> None:
    if done and done.no_undo:
        say(f"Undid run {run_id}. That cannot be taken back: {visible(done.no_undo)}")
    elif done:
        say(pasteable(f"Undid run {run_id}. To take that back: `rbforge runs undo {done.id}`"))
    else:
        say(f"Undoing run {run_id} would make these changes:")
    for line in effects_text.change_lines(preview.changes, diffs=not done):
        say(line)
    for path in preview.not_restored:
        warn(f"warning: {visible(path)} is not restored, because it was a pipe, a socket or a device")
    if preview.overlapped:
        warn(f"warning: {effects_text.OVERLAPPED}")
    _say_requests(preview)


def _say_requests(preview: "UndoPreview") -> None:
    if preview.requests:
        say("\n".join(["These requests cannot be undone:", *effects_text.request_lines(preview.requests)]))
