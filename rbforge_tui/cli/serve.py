"""`rbforge serve`."""

import os
from pathlib import Path
from typing import Any

import click

from rbforge_core.base.extras import require_extra
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import memory_option, rbmem_option
from rbforge_tui.cli.output import say, warn


@click.command()
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen.  [default: 127.0.0.1]")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="The port, or 0 for any free one.",
)
@click.option(
    "--max-goals",
    type=click.IntRange(0),
    default=4,
    show_default=True,
    metavar="N",
    help="The most goals at once. More get status 429.",
)
@click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=8,
    show_default=True,
    metavar="N",
    help="The most runs and forges at once. More wait.",
)
@click.option(
    "--keep-alive",
    type=click.FloatRange(0.01, 3600),
    default=15,
    show_default=True,
    metavar="SECONDS",
    help="How often an idle event stream gets a comment.",
)
@click.option("--access-log", is_flag=True, help="Print a line for each request.")
@click.option("--model", metavar="NAME", help="The model of every goal. Without it, a request may name one.")
@click.option("--base-url", metavar="URL", help="The model server, with /v1.  [default: $OPENAI_BASE_URL]")
@click.option("--allow-net", is_flag=True, help="Let goals' commands use the network, and offer fetch.")
@click.option("--uncontained", is_flag=True, help="Run goals' commands outside the sandbox, as you.")
@memory_option
@rbmem_option
def command(memory: Path, rbmem_cli: str | None, allow_net: bool, uncontained: bool, **flags: Any) -> None:
    """Serve the forge, its tools and the agent's goals over HTTP.

    Clients send the bearer token in $RBFORGE_TOKEN; if that is not set, one is made and printed.
    A client can forge and run tools and start goals, but cannot approve a tool.
    """
    require_extra("http", "starlette", "uvicorn")
    from rbforge_core.agent import Powers
    from rbforge_core.hosts.http import ServerOptions, serve

    token, powers = os.environ.get("RBFORGE_TOKEN", ""), Powers(allow_net, uncontained)
    options = ServerOptions(token=token, powers=powers, **flags)
    serve(Workspace(memory, rbmem_cli=rbmem_cli), options, say=say, tell=warn)
