"""`rbforge hook`."""

import sys

import click


@click.group()
def command() -> None:
    """Answer another agent's hook with a stance."""


@command.command("claude-code")
def claude_code() -> None:
    """Read one Claude Code hook event on stdin, log it, and print the stance block.

    Handles UserPromptSubmit, PostToolBatch, PostToolUse and PostToolUseFailure. Always exits 0.
    Reads PROBBIT_PERSONA, PROBBIT_SEED, PROBBIT_AGENT and PROBBIT_HOST_DIR.
    """
    from rbforge_core.hosts.claude_hook import main

    sys.exit(main())
