"""`rbforge demo`."""

import os
import shlex
import sys
import textwrap
from pathlib import Path

import click

from rbforge_core.base.addresses import Address
from rbforge_tui.cli.output import say

_WIDTH = 78
_A_YEAR_IN_SECONDS = 365 * 24 * 3600


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--no-ui", is_flag=True, help="Tell the story and end, instead of opening the app.")
@click.option("--live", is_flag=True, help="Play the live agent slowly, to watch it in the Strand pane.")
@click.option(
    "--pause",
    type=click.FloatRange(0),
    default=2.0,
    metavar="SECONDS",
    help="The wait between steps, with --live.",
)
def command(folder: Path | None, no_ui: bool, live: bool, pause: float) -> None:
    """Try the app on a short story: a tool that deletes too much, and an agent that is tricked.

    Only the agents' model is scripted, and nothing needs the network. DIR is by default a new temporary
    folder.
    """
    from rbforge_core.hosts import demo

    workspace = demo.build_demo(folder, _tell)
    opens_app = not no_ui and sys.stdin.isatty() and sys.stdout.isatty()
    if opens_app:
        # The held call must not be denied for lack of an answer while its reader looks around.
        os.environ["RBFORGE_LIMIT_ASK_SECONDS"] = str(_A_YEAR_IN_SECONDS)
    with demo.LiveAgent(workspace, pause if live else 0) as agent:
        if opens_app:
            from rbforge_tui.app import launch

            if not live:
                demo.tell_held_call(workspace, agent, _tell)
            start = agent.strand if live else Address("review", demo.FIRST_TOOL)
            launch(workspace.path, address=start, tour=True)
        else:
            if live:
                say(f"Playing the goal into {agent.strand.target}\n")
            if call := demo.tell_held_call(workspace, agent, _tell):
                demo.deny_held_call(workspace, agent, call, _tell)
    say("To see the rehearsal here, or to open the app with a call that waits for you:")
    say(f"  rbforge review show {demo.FIRST_TOOL} --memory {shlex.quote(str(workspace.path))}")
    say(f"  rbforge demo {shlex.quote(str(workspace.folder))}")


def _tell(paragraph: str) -> None:
    say(textwrap.fill(paragraph, _WIDTH, break_long_words=False, break_on_hyphens=False) + "\n")
