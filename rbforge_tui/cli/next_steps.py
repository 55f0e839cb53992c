"""Commands that a message suggests, made ready to paste."""

import re
import shlex
from pathlib import Path

import click

_MEMORY_FILE = "rbforge.memory"
_SUGGESTED = re.compile(r"`rbforge ([^`\n]+)`")


def remember_memory(context: click.Context, _option: click.Parameter, memory: Path) -> Path:
    if context.get_parameter_source("memory") is click.core.ParameterSource.COMMANDLINE:
        context.meta[_MEMORY_FILE] = memory
    return memory


def pasteable(message: str) -> str:
    """Add this command's `--memory` to each command in backticks that takes one."""
    context = click.get_current_context(silent=True)
    if not context or _MEMORY_FILE not in context.meta:
        return message
    option = f"--memory {shlex.quote(str(context.meta[_MEMORY_FILE]))}"

    def completed(found: re.Match[str]) -> str:
        return f"`rbforge {found[1]} {option}`" if _lacks_memory(context, found[1].split()) else found[0]

    return _SUGGESTED.sub(completed, message)


def _lacks_memory(context: click.Context, words: list[str]) -> bool:
    if not words or "--memory" in words:
        return False
    if ":" in words[0]:
        # An address, which opens the app.
        return True
    command: click.Command | None = context.find_root().command
    for word in words:
        if isinstance(command, click.Group):
            command = command.get_command(context, word)
    return command is not None and any("--memory" in option.opts for option in command.params)
