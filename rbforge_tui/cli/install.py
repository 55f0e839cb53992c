"""`rbforge install`."""

from pathlib import Path

import click

from rbforge_core.hosts.install import InstallPlan, plan_claude_code, plan_hermes
from rbforge_tui.cli.options import format_option, rbmem_option
from rbforge_tui.cli.output import say, say_json, warn

_FILE = click.Path(dir_okay=False, path_type=Path)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes and write nothing.")
_uninstall = click.option("--uninstall", is_flag=True, help="Take out what was added.")


@click.group()
def command() -> None:
    """Add the forge to Hermes or Claude Code, or teach git to merge memory files."""


@command.command()
@click.option(
    "--memory",
    type=_FILE,
    envvar=["HERMES_RBMEM", "RBFORGE_MEMORY"],
    help="The memory file.  [default: $HERMES_RBMEM, else $RBFORGE_MEMORY, else Hermes' MEMORY.rbmem]",
)
@rbmem_option
@_dry_run
@_uninstall
@format_option
def hermes(memory: Path | None, rbmem_cli: str | None, dry_run: bool, uninstall: bool, as_json: bool) -> None:
    """Add the MCP server, the RBForge skill and two memory sections to $HERMES_HOME (~/.hermes)."""
    _show_or_apply(plan_hermes(memory, rbmem_cli, uninstall=uninstall), dry_run, as_json)


@command.command("claude-code")
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@click.option(
    "--memory",
    type=_FILE,
    envvar="RBFORGE_MEMORY",
    help="The memory file.  [default: $RBFORGE_MEMORY, else memory.rbmem in PROJECT]",
)
@_dry_run
@_uninstall
@format_option
def claude_code(project: Path, memory: Path | None, dry_run: bool, uninstall: bool, as_json: bool) -> None:
    """Add the hook, the MCP server and rules against self-approval to PROJECT (this folder)."""
    _show_or_apply(plan_claude_code(project, memory, uninstall=uninstall), dry_run, as_json)


@command.command()
@click.argument("project", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@_dry_run
@_uninstall
@format_option
def git(project: Path, dry_run: bool, uninstall: bool, as_json: bool) -> None:
    """Add a merge driver for memory files, and ignore lines, to the repository of PROJECT (this folder)."""
    from rbforge_core.hosts.install import plan_git

    _show_or_apply(plan_git(project, uninstall=uninstall), dry_run, as_json)


def _show_or_apply(plan: InstallPlan, dry_run: bool, as_json: bool) -> None:
    backups = {} if dry_run else plan.apply()
    notes = ([plan.next_step] if plan.next_step and plan.changes and not dry_run else []) + plan.notes
    if as_json:
        files = [
            {"path": str(change.path), "action": change.action, "backup": backups.get(change.path)}
            for change in plan.changes
        ]
        say_json({"ok": True, "changed": bool(files), "dry_run": dry_run, "files": files, "notes": notes})
        return
    for change in plan.changes:
        if dry_run:
            say(f"would {change.action} {change.path}\n{change.diff()}")
        else:
            backup = f" (backup: {backups[change.path]})" if change.path in backups else ""
            say(f"{change.action}d {change.path}{backup}")
    if not plan.changes:
        say("nothing to change")
    for note in notes:
        warn(note)
