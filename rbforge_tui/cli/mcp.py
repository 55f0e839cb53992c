"""`rbforge mcp`."""

import signal
from pathlib import Path

import click

from rbforge_core.base.extras import require_extra
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import memory_option, rbmem_option


@click.command()
@memory_option
@rbmem_option
def command(memory: Path, rbmem_cli: str | None) -> None:
    """Serve the forge and every active tool over MCP, on stdin and stdout.

    A client can forge, run and search tools, but cannot approve one.
    """
    require_extra("mcp", "mcp")
    from rbforge_core.hosts.mcp import serve

    # The SDK reads stdin in a thread that nothing interrupts, so a KeyboardInterrupt would wait for a line.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(Workspace(memory, rbmem_cli=rbmem_cli))
