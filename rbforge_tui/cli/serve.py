"""`rbforge serve`."""

import os
from pathlib import Path

import click

from rbforge_tui.cli.options import memory_option, rbmem_option
from rbforge_tui.cli.output import say, warn


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes a free one."
)
@click.option(
    "--max-goals",
    type=click.IntRange(0),
    default=4,
    show_default=True,
    metavar="N",
    help="Goals that may run at once. One more is answered 429.",
)
@click.option("--model", metavar="NAME", help="[default: the config's, else $OPENAI_MODEL, else gpt-4o]")
@click.option("--base-url", metavar="URL", help="The model server, with /v1.  [default: $OPENAI_BASE_URL]")
@click.option("--allow-net", is_flag=True, help="Let goals' commands use the network, and offer fetch.")
@click.option("--uncontained", is_flag=True, help="Run goals' commands outside the sandbox.")
@memory_option
@rbmem_option
def command(
    host: str,
    port: int,
    max_goals: int,
    model: str | None,
    base_url: str | None,
    allow_net: bool,
    uncontained: bool,
    memory: Path,
    rbmem_cli: str | None,
) -> None:
    """Serve the forge, its tools and the agent's goals over HTTP.

    Clients send the bearer token in $RBFORGE_TOKEN; if that is not set, one is made and printed.
    A client can forge and run tools and start goals, but cannot approve a tool.
    """
    from rbforge_core.base.extras import require_extra

    require_extra("http", "starlette", "uvicorn")
    from rbforge_core.agent import Powers
    from rbforge_core.hosts.http import GoalPolicy, serve
    from rbforge_core.workspace import Workspace

    serve(
        Workspace(memory, rbmem_cli=rbmem_cli),
        GoalPolicy(max_goals, model, base_url, Powers(allow_net, uncontained)),
        host=host,
        port=port,
        token=os.environ.get("RBFORGE_TOKEN"),
        say=say,
        warn=warn,
    )
