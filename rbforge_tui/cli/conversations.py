"""`rbforge conversations`."""

from collections.abc import Callable
from pathlib import Path

import click

from rbforge_core.base.clock import age
from rbforge_core.base.visible import visible
from rbforge_core.conversations.records import CallOutcome, Conversation, ConversationState
from rbforge_core.conversations.watching import Conversations
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, say_table, warn


@click.group("conversations")
def command() -> None:
    """See what each agent is doing, and pause or stop it."""


@command.command("list")
@click.option(
    "--limit", type=click.IntRange(1, 2**31), default=200, show_default=True, help="The most to list."
)
@memory_option
@format_option
def list_conversations(limit: int, memory: Path, as_json: bool) -> None:
    """List conversations with their state and last call, the latest first."""
    found = Workspace(memory).conversations.recent(limit)
    if as_json:
        say_json([conversation.to_dict() for conversation in found])
    elif found:
        say_table(("CONVERSATION", "HOST", "STATE", "CALLS", "AGE", "LAST CALL"), map(_row, found))
    else:
        warn("No agent has made a call here.")


def _row(conversation: Conversation) -> tuple[object, ...]:
    host = f"{conversation.host} subagent" if conversation.parent_id else conversation.host
    last = conversation.last_call
    if last:
        last = last._replace(main_argument=visible(last.main_argument, width=50))
    when = age(conversation.updated_at)
    return conversation.conversation_id, host, _state(conversation), conversation.calls, when, last or "-"


def _state(conversation: Conversation) -> str:
    held = [f"{conversation.held} held"] if conversation.held else []
    alert = ["alert"] if conversation.alert else []
    if conversation.state != ConversationState.RUNNING:
        return ", ".join([conversation.state, *held, *alert])
    # An agent that was never paused or stopped may have ended long ago, so it is not called running.
    is_calling = conversation.last_call and conversation.last_call.outcome == CallOutcome.RUNNING
    return ", ".join([*(held or ["in a call" if is_calling else "idle"]), *alert])


def _add_steering(steer: Callable[[Conversations, str], Conversation], summary: str) -> None:
    @command.command(steer.__name__, help=f"{summary}\n\nID may be any unique prefix.")
    @click.argument("conversation_id", metavar="ID")
    @memory_option
    @format_option
    def run(conversation_id: str, memory: Path, as_json: bool) -> None:
        steered = steer(Workspace(memory).conversations, conversation_id)
        if as_json:
            say_json(steered.to_dict())
        else:
            say(f"{visible(steered.conversation_id)}: {_state(steered)}")


_add_steering(Conversations.pause, "Hold each call until you allow it with `review allow`, or resume.")
_add_steering(Conversations.resume, "End a pause or a stop. The calls that the pause held go on.")
_add_steering(Conversations.stop, "Deny every call until you resume.")
_add_steering(Conversations.dismiss, "Dismiss an alert. The calls that it held go on.")
