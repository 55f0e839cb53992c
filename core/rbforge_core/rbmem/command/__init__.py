"""`rbforge-rbmem`: a stand-in for `rbmem` that speaks its commands, so that nobody needs a Rust build."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.visible import visible
from rbforge_core.rbmem.command.arguments import parse

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Exit 0 on success, warnings included; 1 on an error; 2 on bad usage."""
    options = parse(sys.argv[1:] if argv is None else argv)
    try:
        _print(options.run(options))
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. This stops a second error as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    except (RBForgeError, OSError) as error:
        print(f"error: {visible(error_text(error))}", file=sys.stderr)
        sys.exit(1)
    sys.exit(0)


def _print(text: str) -> None:
    # A program gets the exact text, but a terminal must not be sent a section's escape sequences.
    if sys.stdout.isatty():
        text = visible(text, multiline=True)
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()
