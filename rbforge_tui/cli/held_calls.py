"""`rbforge review calls`, `allow` and `deny`."""

import json
from pathlib import Path

import click

from rbforge_core.base.clipping import clip_text
from rbforge_core.base.clock import age
from rbforge_core.base.visible import visible
from rbforge_core.conversations.held import HeldCall
from rbforge_core.conversations.records import HoldCause
from rbforge_core.tools.runs.records import Run
from rbforge_core.workspace import Workspace
from rbforge_tui.cli import effects_text
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, warn
from rbforge_tui.cli.tool_text import say_field

_SHOWN = 2000
_CAUSES = {
    HoldCause.PAUSED: "its conversation is paused",
    HoldCause.ASK: "its tool was approved with --ask",
    HoldCause.ALERT: "an agent here read text that looks like planted instructions",
    HoldCause.REQUEST: "it wants to send this request",
}


@click.command()
@memory_option
@format_option
def calls(memory: Path, as_json: bool) -> None:
    """Show the calls that wait for you, oldest first, with their arguments and changes."""
    workspace = Workspace(memory)
    waiting = workspace.held_calls.waiting()
    if as_json:
        say_json([held.to_dict() for held in waiting])
        return
    for place, held in enumerate(waiting):
        if place:
            say()
        _say_held(held)
        if held.run_id and not held.request:
            _say_answer(workspace.past_run(held.run_id))
        say(pasteable(f"To allow it: `rbforge review allow {held.call_id}`"))
        say(pasteable(f"To deny it:  `rbforge review deny {held.call_id}`"))
    if not waiting:
        warn("No call is held.")


@click.command()
@click.argument("call_id", metavar="ID")
@memory_option
@format_option
def allow(call_id: str, memory: Path, as_json: bool) -> None:
    """Let one held call go on."""
    _say_decided(Workspace(memory).held_calls.allow(call_id), as_json)


@click.command()
@click.argument("call_id", metavar="ID")
@click.option("--reason", default="", metavar="TEXT", help="What the model is told.")
@memory_option
@format_option
def deny(call_id: str, reason: str, memory: Path, as_json: bool) -> None:
    """Deny one held call."""
    _say_decided(Workspace(memory).held_calls.deny(call_id, reason), as_json)


def _say_held(held: HeldCall) -> None:
    say_field("Call", f"{held.call_id}: {visible(held.tool)}")
    say_field("Held", f"for {age(held.held_at)}, because {_CAUSES[held.cause]}")
    if held.conversation_id:
        say_field("From", visible(held.conversation_id))
    say_field("Arguments", visible(json.dumps(held.arguments, ensure_ascii=False)))
    requests = effects_text.request_lines([held.request] if held.request else [], bodies=True)
    for line in (*effects_text.change_lines(held.changes, diffs=True), *requests):
        say(line)


def _say_answer(rehearsal: Run) -> None:
    if rehearsal.ok:
        say_field("Returns", visible(clip_text(json.dumps(rehearsal.result, ensure_ascii=False), _SHOWN)))
    else:
        say_field("Fails", visible(clip_text(rehearsal.error, _SHOWN)))
        say("Allowing it returns this error and changes nothing.")


def _say_decided(held: HeldCall, as_json: bool) -> None:
    if as_json:
        say_json(held.to_dict())
    else:
        say(f"{held.status.capitalize()} the call {held.call_id} of {visible(held.tool)}.")
