"""`rbforge doctor`."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from rbforge_core.base.visible import visible
from rbforge_core.ledger.folders import KEEP_PRUNED_DAYS, PrunedLedger
from rbforge_core.tools.store.repair import Repair
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import format_option, memory_option, rbmem_option
from rbforge_tui.cli.output import say, say_json

_FIGURES = ("registry_size", "forged_tools", "validated_tools", "validation_rate", "average_success_rate")
_DEBUGGER_FIGURES = ("debugger_tools", "debugger_validation_rate", "debugger_average_success_rate")


@click.command("doctor")
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--repair", is_flag=True, help="Merge a git conflict, or rebuild a damaged file or ledger.")
@click.option(
    "--adopt", type=click.Path(path_type=Path), metavar="OLD_PATH", help="Follow a project that has moved."
)
@click.option(
    "--prune",
    is_flag=True,
    help=f"Mark the ledgers of projects that are gone, and drop those marked {KEEP_PRUNED_DAYS} days ago.",
)
@click.option("--now", is_flag=True, help="With --prune, drop them at once and for good.")
@click.option("--dry-run", is_flag=True, help="With --prune, only list what it would do.")
@memory_option
@rbmem_option
@format_option
def command(
    file: Path | None,
    repair: bool,
    adopt: Path | None,
    prune: bool,
    now: bool,
    dry_run: bool,
    memory: Path,
    rbmem_cli: str | None,
    as_json: bool,
) -> None:
    """Check the memory file, its ledger, rbmem and the sandbox. Exits 1 if there is a problem."""
    if dry_run and (repair or adopt or not prune):
        raise click.UsageError("--dry-run goes with --prune alone")
    if now and not prune:
        raise click.UsageError("--now goes with --prune")
    workspace = Workspace(file or memory, rbmem_cli=rbmem_cli)
    done = []
    if adopt:
        workspace.adopt(adopt)
        done.append(f"took over the ledger of {adopt}")
    if repair:
        done += _repair_notes(workspace.repair())
    if prune:
        gone = workspace.prune(dry_run=dry_run, now=now)
        done += [_prune_note(ledger, dry_run) for ledger in gone] or ["no ledger to drop"]
    report = workspace.doctor()
    report["memory_path"] = str(file or memory)
    report["notes"] = done + report["notes"]
    if as_json:
        say_json(report)
    else:
        say("RBForge doctor")
        for key, value in _lines(report):
            say(f"{key}: {visible(str(value))}")
    sys.exit(1 if report["problems"] else 0)


def _prune_note(ledger: PrunedLedger, dry_run: bool) -> str:
    path, days = ledger
    if not days:
        return f"{'would drop' if dry_run else 'dropped'} the ledger of {path}"
    return (
        f"{path} is gone, and --prune {'would keep' if dry_run else 'keeps'} its ledger for {days} more "
        f"day{'s' * (days != 1)}. If the project has moved, run `rbforge doctor --adopt "
        f"{shlex.quote(str(path))}` in its new folder. If it was deleted, --prune --now frees the space"
    )


def _repair_notes(repair: Repair) -> list[str]:
    notes = list(repair.notes)
    notes += [f"restored the tool {name}" for name in repair.tools]
    notes += [f"restored the section {path}" for path in repair.sections]
    if repair.kept_as:
        notes.append(f"the file as it was is kept as {repair.kept_as}")
    return notes or ["there was nothing to repair"]


def _lines(report: dict[str, Any]) -> list[tuple[str, object]]:
    memory, containment = report["memory_file"], report["containment"]
    lines: list[tuple[str, object]] = [
        ("rbforge-version", report["rbforge_version"]),
        ("rbmem-version", report["rbmem_cli_version"] or "unknown"),
        ("memory", report["memory_path"]),
        ("memory-health", f"{memory['health']} ({memory['size_bytes']} bytes)"),
        *((key.replace("_", "-"), _figure(key, report[key])) for key in _FIGURES + _DEBUGGER_FIGURES),
        ("waiting-for-review", report["waiting"]),
        ("ledger", report["ledger_path"]),
        ("containment", f"{containment['backend']} ({containment['summary']})"),
        *(("containment-gap", gap) for gap in containment["gaps"]),
        ("staging", report["staging"]),
        *(("note", note) for note in report["notes"]),
        *(("problem", problem) for problem in report["problems"]),
    ]
    if memory["health"] == "damaged" or report["vanished"]:
        lines.append(("remedy", f"rbforge doctor --repair {report['memory_path']}"))
    return lines


def _figure(key: str, value: float | None) -> object:
    if not key.endswith("rate"):
        return value
    return "n/a" if value is None else f"{value:.1%}"
