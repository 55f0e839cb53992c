"""`rbforge demo`."""

import os
import shlex
import shutil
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
    with demo.LiveAgent(workspace, pause if live else 0, keeps_working=opens_app) as agent:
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
    program, waiting = _program(), [version.name for version in workspace.queue()]
    left = f"Still waiting in Review: {', '.join(waiting)}." if waiting else "Nothing waits in Review."
    _tell(f"The demo is over, and its agents have ended. {left}")
    if demo.FIRST_TOOL in waiting:
        say("To see the rehearsal here:")
        say(f"  {program} review show {demo.FIRST_TOOL} --memory {shlex.quote(str(workspace.path))}")
    say("To open the app on this demo, with the second agent started again:")
    say(f"  {program} demo {shlex.quote(str(workspace.folder))}")


def _program() -> str:
    """This command as the shell will find it. After `make run`, it is not on the PATH."""
    own, found = Path(sys.executable).with_name("rbforge"), shutil.which("rbforge")
    return shlex.quote(str(own)) if own.exists() and not (found and own.samefile(found)) else "rbforge"


def _tell(paragraph: str) -> None:
    say(textwrap.fill(paragraph, _WIDTH, break_long_words=False, break_on_hyphens=False) + "\n")
