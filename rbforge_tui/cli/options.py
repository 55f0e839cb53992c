"""Options that many subcommands share."""

from pathlib import Path

import click

from rbforge_tui.cli.next_steps import remember_memory

memory_option = click.option(
    "--memory",
    type=click.Path(dir_okay=False, path_type=Path),
    default="memory.rbmem",
    envvar="RBFORGE_MEMORY",
    callback=remember_memory,
    help="The memory file.  [default: $RBFORGE_MEMORY, else memory.rbmem]",
)

rbmem_option = click.option(
    "--rbmem-cli",
    metavar="PATH",
    help="The rbmem program.  [default: $RBMEM_CLI, else rbmem on PATH, else the bundled one]",
)

format_option = click.option(
    "--format",
    "as_json",
    type=click.Choice(["text", "json"]),
    default="text",
    callback=lambda _context, _option, value: value == "json",
    help="How to print the report.",
)


def _tool_names(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from rbforge_core.base.errors import RBForgeError
    from rbforge_core.workspace import Workspace

    workspace = Workspace(context.params.get("memory") or "memory.rbmem")
    try:
        names = [tool.name for tool in workspace.tools()] if workspace.exists() else []
    except (RBForgeError, OSError):
        return []
    # A name from the file can be anything, and this one goes into a shell's command line.
    return [name for name in names if name.startswith(start) and name.isascii() and name.isidentifier()]


name_argument = click.argument("name", shell_complete=_tool_names)

version_option = click.option("--version", "number", type=int, metavar="N", help="Which version of the tool.")
