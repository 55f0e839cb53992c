"""Options that many subcommands share."""

from pathlib import Path

import click

memory_option = click.option(
    "--memory",
    type=click.Path(dir_okay=False, path_type=Path),
    default="memory.rbmem",
    envvar="RBFORGE_MEMORY",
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
