"""`rbforge demo`."""

import shlex
import sys
from pathlib import Path

import click

from rbforge_tui.cli.output import say


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--no-ui", is_flag=True, help="Print what happened instead of opening the workbench.")
def command(folder: Path | None, no_ui: bool) -> None:
    """Build a workspace by really running the engine, and open it.

    DIR is by default a new temporary folder.
    """
    from rbforge_core.hosts.demo import build_demo

    workspace = build_demo(folder, say)
    if not no_ui and sys.stdin.isatty() and sys.stdout.isatty():
        from rbforge_tui.app import launch

        launch(workspace.path)
    say(f"\nOpen the demo with: rbforge {shlex.quote(str(workspace.path))}")
