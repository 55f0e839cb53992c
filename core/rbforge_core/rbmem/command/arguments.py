"""The command line, as `rbmem` has it."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import Any

from rbforge_core.rbmem.command import reading, writing
from rbforge_core.rbmem.health import CLI_VERSION, STALE_DAYS
from rbforge_core.rbmem.meta import DEFAULT_PURPOSE


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise ArgumentTypeError(f"{text!r} is not a whole number of zero or more")
    return int(text)


def _flag(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


_ARGUMENTS: dict[str, dict[str, Any]] = {
    "file": {"help": "the memory file"},
    "section": {"help": "print only this section's content"},
    "text": {"help": "words, a tool's name or a section's path"},
    "name": {"help": "the project's name"},
    "--actor": {"default": "me", "help": "who is writing"},
    "--compact": _flag("leave out times, sources and graphs"),
    "--content": {"help": "the text; write --content=TEXT if it starts with -"},
    "--content-file": {"help": "read the text from this file, or - for standard input"},
    "--created-by": {"default": "me", "help": "the file's author"},
    "--default-expiry-days": {"type": _count, "help": "new sections expire after this many days"},
    "--dry-run": _flag("check, but do not write"),
    "--format": {"choices": ("text", "json"), "default": "text", "help": "how to print the report"},
    "--graph-depth": {"type": _count, "default": 0, "help": "also follow relations this far"},
    "--hermes": _flag("print what `hermes load` prints"),
    "--hide-empty-temporal": _flag("leave out the times of sections that never expire"),
    "--human": _flag("write a new file in the human style; an existing file keeps its own"),
    "--json": {"help": 'the payload: {"sections": [{"path", "type", "content", "mode"}]}'},
    "--json-file": {"help": "read the payload from this file, or - for standard input"},
    "--max-tokens": {"type": _count, "help": "keep the best sections that fit, at 4 characters a token"},
    "--minified": _flag("print the shortest view"),
    "--purpose": {"default": DEFAULT_PURPOSE, "help": "what the file is for"},
    "--rbmem-cli": {"help": "also report this program's version"},
    "--resolve": _flag("fold each section's ancestors into it"),
    "--section": {"required": True, "help": "the section's path"},
    "--stale-days": {"type": _count, "default": STALE_DAYS, "help": "a section older than this is stale"},
    "--task": {"required": True, "dest": "text", "help": "what the context is for"},
    "--type": {"default": "text", "help": "the section's type, such as text, list, json or timeline"},
}
_VIEW = "--resolve --compact --minified"
_SEARCH = f"{_VIEW} --graph-depth --format --max-tokens"

# Each command's function, whose docstring is its help, and its arguments; `?` marks an optional one.
_Commands = dict[str, tuple[Callable[[Namespace], str], str]]
_COMMANDS: _Commands = {
    "create": (writing.create, "file --created-by --purpose --default-expiry-days --human"),
    "update": (writing.update, "file --section --type --content --content-file --human --actor --dry-run"),
    "delete-section": (writing.delete_section, "file --section --dry-run"),
    "read": (reading.read, f"file section? {_VIEW} --hide-empty-temporal --hermes"),
    "validate": (reading.validate, "file"),
    "query": (reading.query, f"file text {_SEARCH}"),
    "context": (reading.query, f"file --task {_SEARCH}"),
    "graph": (reading.graph, "file"),
    "tree": (reading.tree, "file"),
    "doctor": (reading.doctor, "file? --format --stale-days"),
}
_HERMES_COMMANDS: _Commands = {
    "load": (reading.hermes_load, f"file {_VIEW}"),
    "save": (writing.hermes_save, "file --json --json-file"),
    "doctor": (reading.hermes_doctor, "file --rbmem-cli --format --stale-days"),
    "init": (writing.hermes_init, "name"),
}


def build_parser() -> ArgumentParser:
    """The parser of every command."""
    parser = ArgumentParser(
        prog="rbforge-rbmem", description="Read and write .rbmem files.", allow_abbrev=False
    )
    parser.add_argument("-V", "--version", action="version", version=CLI_VERSION)
    commands = _add_commands(parser, _COMMANDS)
    commands.choices["context"].description = "Search for a task, and add directly related sections."
    commands.choices["context"].set_defaults(graph_depth=1)
    commands.choices["graph"].add_argument(
        "--format", choices=("json", "dot"), default="json", help="how to print the graph"
    )
    _add_commands(commands.add_parser("hermes", help="Load, save and check for Hermes."), _HERMES_COMMANDS)
    return parser


def parse(argv: Sequence[str]) -> Namespace:
    """The options, with the command's function as `run`. Exits 2 on bad usage."""
    parser = build_parser()
    # argparse would take "- item" for a value. A script that relied on that would break under `rbmem`.
    for option, value in pairwise(takewhile(lambda word: word != "--", argv)):
        if option.startswith("--") and value.startswith("-") and " " in value.partition("=")[0]:
            parser.error(f"write {option}=VALUE for a value that starts with '-'")
    options = parser.parse_args(argv)
    # Before Python 3.13, argparse turns a value of "--" into an empty list.
    return Namespace(**{key: "--" if value == [] else value for key, value in vars(options).items()})


def _add_commands(parent: ArgumentParser, table: _Commands) -> Any:
    commands = parent.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (run, arguments) in table.items():
        parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__, allow_abbrev=False)
        parser.set_defaults(run=run)
        for argument in arguments.split():
            optional: dict[str, Any] = {"nargs": "?"} if argument.endswith("?") else {}
            parser.add_argument(argument.rstrip("?"), **_ARGUMENTS[argument.rstrip("?")], **optional)
    return commands
