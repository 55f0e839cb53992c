"""`rbforge hook`."""

import sys

import click


@click.group()
def command() -> None:
    """Answer another agent's hook."""


@command.command("claude-code")
@click.option(
    "--record-only",
    is_flag=True,
    help="Record a call's result, and log no event. For PostToolUseFailure beside PostToolBatch.",
)
def claude_code(record_only: bool) -> None:
    """Answer one Claude Code hook event on stdin.

    PreToolUse records the call, and holds or denies it if you have paused or stopped the session.
    UserPromptSubmit, PostToolBatch, PostToolUse and PostToolUseFailure record the results and print
    the stance block. Always exits 0.
    Reads RBFORGE_MEMORY, PROBBIT_PERSONA, PROBBIT_SEED, PROBBIT_AGENT and PROBBIT_HOST_DIR.
    """
    from rbforge_core.hosts.claude_hook import main

    sys.exit(main(record_only=record_only))
