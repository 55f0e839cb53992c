"""`python -m scripts.command_reference` writes docs/commands.md from the programs' own help."""

import argparse
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from rbforge_core.rbmem.command.arguments import build_parser
from rbforge_tui.cli.root import rbforge

PAGE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
_COMMANDS_TO_BE_SHARED = 3
_INTRODUCTION = """\
# Commands

`python -m scripts.command_reference` generates this page from what `--help` prints. `rbforge` alone opens the
app, and `--version` prints either program's version. Results go to stdout and messages to stderr. Unless a
command says otherwise, it exits 0 for success, 1 for a failed or refused operation or a damaged file, and 2
for bad usage or input."""


class Flag(NamedTuple):
    spelling: str
    help: str

    @property
    def name(self) -> str:
        return self.spelling.split()[0]


class Command(NamedTuple):
    path: str
    arguments: list[str]
    help: str
    flags: list[Flag]


def render() -> str:
    """The whole page."""
    root = click.Context(rbforge, info_name="rbforge")
    groups = {context.command_path: context for context in _subcommands(root)}
    commands = {path: list(_click_commands(context)) for path, context in groups.items()}
    uses = Counter(flag for group in commands.values() for command in group for flag in command.flags)
    shared = [flag for flag, count in uses.items() if count >= _COMMANDS_TO_BE_SHARED]
    blocks = [_INTRODUCTION, "## Shared options", "A command takes those that its usage line names."]
    blocks.append(_flag_list(shared))
    for path, group in commands.items():
        blocks.append(f"## {path.removeprefix('rbforge ')}")
        if isinstance(groups[path].command, click.Group):
            # The first paragraph only sums up the subcommands that follow.
            blocks.append(_prose(inspect.cleandoc(groups[path].command.help or "").partition("\n\n")[2]))
        for command in group:
            blocks.append(_usage_and_help(command, shared))
            blocks.append(_flag_list([flag for flag in command.flags if flag not in shared]))
    blocks += _rbmem_section()
    return "\n\n".join(filter(None, blocks)) + "\n"


def _rbmem_section() -> list[str]:
    commands = list(_argparse_commands(build_parser()))
    flags = sorted({flag for command in commands for flag in command.flags})
    return [
        "## rbforge-rbmem",
        "This program reads and writes [memory files](memory-file.md). Its options follow its commands.",
        *(_usage_and_help(command, flags) for command in commands),
        _flag_list(flags),
    ]


def _subcommands(context: click.Context) -> Iterator[click.Context]:
    group = context.command
    if isinstance(group, click.Group):
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            if command and not command.hidden:
                yield click.Context(command, parent=context, info_name=name)


def _click_commands(context: click.Context) -> Iterator[Command]:
    command = context.command
    if isinstance(command, click.Group):
        for child in _subcommands(context):
            yield from _click_commands(child)
        return
    options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
    arguments = command.collect_usage_pieces(context)[1:]
    flags = [_click_flag(option, context) for option in options]
    yield Command(context.command_path, arguments, command.help or "", flags)


def _click_flag(option: click.Option, context: click.Context) -> Flag:
    if not option.help:
        raise ValueError(f"{context.command_path} {option.opts[0]} has no help")
    spelling = "/".join([*option.opts, *option.secondary_opts])
    if not option.is_flag:
        spelling += " " + option.make_metavar(context).replace("INTEGER RANGE", "N")
    notes = [option.help]
    if option.show_default:
        notes.append(f"[default: {option.default}]")
    if option.required:
        notes.append("Required.")
    if option.multiple and "Repeat" not in option.help:
        notes.append("Repeatable.")
    return Flag(spelling, " ".join(notes))


def _argparse_commands(parser: argparse.ArgumentParser) -> Iterator[Command]:
    # argparse has no public way to list what a parser takes.
    actions = [action for action in parser._actions if not isinstance(action, argparse._HelpAction)]
    for action in actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from _argparse_commands(child)
            return
    arguments = [
        f"[{action.dest.upper()}]" if action.nargs == "?" else action.dest.upper()
        for action in actions
        if not action.option_strings
    ]
    flags = [_argparse_flag(action) for action in actions if action.option_strings]
    yield Command(parser.prog, arguments, parser.description or "", flags)


def _argparse_flag(action: argparse.Action) -> Flag:
    spelling = action.option_strings[0]
    if action.choices:
        spelling += f" [{'|'.join(action.choices)}]"
    elif action.nargs != 0:
        spelling += " VALUE"
    if not action.help:
        raise ValueError(f"{spelling} has no help")
    sentence = f"{action.help[0].upper()}{action.help[1:]}."
    return Flag(spelling, f"{sentence} Required." if action.required else sentence)


def _usage_and_help(command: Command, shared: list[Flag]) -> str:
    names = [
        flag.name if flag.help.endswith("Required.") else f"[{flag.name}]"
        for flag in command.flags
        if flag in shared
    ]
    usage = " ".join([command.path, *command.arguments, *names])
    return f"**`{usage}`**<br>\n{_prose(command.help)}"


def _flag_list(flags: list[Flag]) -> str:
    return "\n".join(f"- `{flag.spelling}`: {_prose(flag.help)}" for flag in flags)


def _prose(text: str) -> str:
    """Help as one Markdown paragraph, then any lines that click is told not to wrap."""
    wrapped, _, verbatim = inspect.cleandoc(text).partition("\b\n")
    paragraph = re.sub(r"\[default: (.*?)\]", r"Default: \1.", " ".join(wrapped.split()))
    # Markdown would take two dollar signs for a formula, and a star for emphasis.
    paragraph = re.sub(r"\$[A-Z_]+", r"`\g<0>`", paragraph).replace("*", r"\*")
    return f"{paragraph}\n\n```text\n{verbatim}\n```" if verbatim else paragraph


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
