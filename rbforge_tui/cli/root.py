"""The `rbforge` group: finds subcommands, and turns errors into a line and an exit code."""

import os
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from rbforge_core import __version__
from rbforge_core.base.errors import RBForgeError, os_cause
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.output import warn

# Each is the `command` of the module with its name, imported only when it is asked for.
_COMMANDS = (
    "open",
    "demo",
    "forge",
    "tools",
    "run",
    "runs",
    "review",
    "conversations",
    "secrets",
    "packages",
    "doctor",
    "agent",
    "trace",
    "strand",
    "eval",
    "reward",
    "mcp",
    "serve",
    "worker",
    "hook",
    "install",
    "merge",
    "completion",
)


class _RootGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"rbforge_tui.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and (not args or _is_for_open(args[0])):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(args[0], _COMMANDS, 1))
            ctx.fail(f"No such command or file: {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RBForgeError as error:
            warn(pasteable(f"error: {error}"))
            sys.exit(error.exit_code)
        except BrokenPipeError:
            raise
        except OSError as error:
            warn(f"error: {os_cause(error)}")
            sys.exit(1)


def _is_for_open(word: str) -> bool:
    if word in (*_COMMANDS, "-h", "--help", "--version"):
        return False
    return word.startswith("-") or any(mark in word for mark in ".:/\\") or os.path.exists(word)


@click.group(
    cls=_RootGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[FILE | ADDRESS | COMMAND [ARGS]...]",
)
@click.version_option(__version__, message="rbforge %(version)s")
def rbforge() -> None:
    """Review, sandbox and watch the tools that agents write for themselves.

    With no command, opens the workbench. Try `rbforge demo` first.
    """
