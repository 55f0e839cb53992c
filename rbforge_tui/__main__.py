"""The entry point of the `rbforge` command."""

import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def main() -> None:
    # A hook starts once for every tool call of its host, and click alone would double its cost.
    if sys.argv[1:] == ["hook", "claude-code"]:
        # Collecting garbage, above all at exit, would take a fifth of so short a life.
        gc.disable()
        from rbforge_core.hosts.claude_hook import main as hook

        status = hook()
        gc.freeze()
        sys.exit(status)
    # Imports make many objects and no garbage, and what is left at exit needs no collecting.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from rbforge_tui.cli.root import rbforge

    try:
        rbforge(prog_name="rbforge")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
