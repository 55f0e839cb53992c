"""The commands that only a person may run, and finding one in an agent's shell command line.

This stops an agent that simply tries one. It is no boundary: an agent with its own shell can write a script.
"""

import re
import shlex
from fnmatch import fnmatchcase

# Patterns for what follows the program's name. `tools remove` also clears a name's need for review.
DECIDING = (
    "review *",
    "conversations *",
    "tools rollback *",
    "tools remove *",
    "run *--rehearse*",
    "runs undo *",
    "runs purge *",
    "secrets *",
    "packages trust*",
    "doctor *--adopt*",
    "doctor *--repair*",
    "strand control *",
)

_PROGRAM = re.compile(r"(?:.*[/\\])?rbforge(?:_tui|\.exe)?")
_SHELL_CODE_FOLLOWS = re.compile(r"eval|-[a-z]*c")
_OPERATORS = "();<>|&`\n"
_HERE_DOCUMENT = re.compile(r"""<<-?\s*(['"]?)(\w+)\1(.*)\n(?:.*\n)*?\s*\2$""", re.MULTILINE)
# The arguments of these are text, even if they spell a command.
_TEXT_COMMANDS = ("echo", "printf", "grep", "rg", "git")


def deciding_command(line: str) -> str:
    """The first words of the first such command in `line`. Quoted text, as in a commit message, is none."""
    for words in _simple_commands(line):
        for place, word in enumerate(() if words[0] in _TEXT_COMMANDS else words):
            rest = words[place + 1 :]
            if _PROGRAM.fullmatch(word) and any(fnmatchcase(" ".join(rest), one) for one in DECIDING):
                return " ".join(rest[:2])
            if rest and _SHELL_CODE_FOLLOWS.fullmatch(word) and (found := deciding_command(rest[0])):
                return found
    return ""


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(
        _HERE_DOCUMENT.sub(r"\3", line.replace("\\\n", "")), posix=True, punctuation_chars=_OPERATORS
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(_OPERATORS):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        pass  # A quote is never closed. What came before it still counts.
    return [words for words in commands if words]
