"""`rbforge [FILE or ADDRESS]`: the workbench, or a short status where there is no terminal."""

import gc
import os
import sys
from collections import Counter
from pathlib import Path

import click

from rbforge_core.base.addresses import Address, parse_address
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_tui.cli.options import memory_option, rbmem_option
from rbforge_tui.cli.output import say, warn

_NAMED = 5
_LOGS = {".strand": "strand", ".jsonl": "trace", ".ndjson": "trace", ".log": "trace"}


@click.command("open")
@click.argument("place", metavar="[FILE | ADDRESS]", required=False, type=click.Path())
@memory_option
@rbmem_option
def command(place: str | None, memory: Path, rbmem_cli: str | None) -> None:
    """Open the workbench (the default command).

    FILE is a memory file, a .strand or a .jsonl trace. ADDRESS is a place such as
    tool:NAME@2, review:NAME, sandbox:NAME, run:41, trace:GOAL/4, conversation:ID/7 or strand:FILE/12.
    Without a terminal, prints a short status instead.
    """
    memory, address = destination(place, memory)
    if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        # As in `launch`, but before the imports, where most of the collecting would be.
        gc.disable()
        from rbforge_tui.app import launch

        launch(memory, address=address, rbmem_cli=rbmem_cli)
    else:
        _print_status(memory, rbmem_cli)


def destination(place: str | None, memory: Path) -> tuple[Path, Address | None]:
    """The memory file to open, and where in the workbench to start."""
    if place is None:
        return memory, None
    path = Path(place)
    if not os.path.exists(place) and (address := parse_address(place)):
        return memory, address
    if os.path.isdir(place):
        return path / "memory.rbmem", None
    if kind := _LOGS.get(path.suffix.lower()):
        return memory, Address(kind, str(path.absolute()))
    if not os.path.exists(place) and path.suffix.lower() != ".rbmem":
        raise InputError(
            f"{place} is neither a file nor an address such as tool:NAME, run:41 or trace:GOAL/4"
        )
    return path, None


def _print_status(memory: Path, rbmem_cli: str | None) -> None:
    from rbforge_core.workspace import Workspace

    workspace = Workspace(memory, rbmem_cli=rbmem_cli)
    tools, queue, damage = workspace.tools(), workspace.queue(), workspace.damage()
    states = ", ".join(f"{count} {state}" for state, count in Counter(t.state for t in tools).most_common())
    if tools:
        say(f"{memory}: {len(tools)} tool{'s' * (len(tools) != 1)} ({states})")
    else:
        say(f"No tools in {memory}" + ("" if workspace.exists() else ", which does not exist yet"))
    if queue:
        more = f" and {len(queue) - _NAMED} more" if len(queue) > _NAMED else ""
        say(f"Waiting for review: {', '.join(f'{one.name} v{one.number}' for one in queue[:_NAMED])}{more}")
    containment = workspace.containment()
    say(
        f"Contained: {containment.summary}" if containment.contained else "UNCONTAINED: no sandbox works here"
    )
    warn("The workbench needs a terminal; `rbforge --help` lists the commands that do not.")
    if damage:
        raise RBForgeError(f"{memory} is damaged at {damage}; see `rbforge doctor`")
