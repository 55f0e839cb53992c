"""`rbforge demo`."""

import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from rbforge_tui.cli.output import say


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--no-ui", is_flag=True, help="Print what happened instead of opening the workbench.")
@click.option("--live", is_flag=True, help="Play the demo's goal slowly, to watch it in the Strand pane.")
@click.option(
    "--pause", type=click.FloatRange(0), default=2.0, metavar="SECONDS", help="Between steps, with --live."
)
def command(folder: Path | None, no_ui: bool, live: bool, pause: float) -> None:
    """Build a workspace by really running the engine, and open it.

    DIR is by default a new temporary folder.
    """
    from rbforge_core.hosts.demo import build_demo, goal_in_background

    workspace = build_demo(folder, say, with_goal=not live)
    with goal_in_background(workspace, pause) if live else nullcontext() as background:
        if not no_ui and sys.stdin.isatty() and sys.stdout.isatty():
            from rbforge_tui.app import launch

            launch(workspace.path, address=background.strand if background else None)
        elif background:
            say(f"Playing the goal into {background.strand.target}")
            background.wait()
    say(f"\nOpen the demo with: rbforge {shlex.quote(str(workspace.path))}")
    say(f"Watch its goal live: rbforge demo --live {shlex.quote(str(workspace.folder))}")
