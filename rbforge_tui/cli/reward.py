"""`rbforge reward`."""

import os
from pathlib import Path

import click

from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import visible
from rbforge_core.debugger import Weights, read_weights, score, total
from rbforge_core.debugger.reward.logs import score_log
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, say_table, warn


@click.command("reward")
@click.argument("trace")
@click.option("--weights", "weights_file", metavar="FILE", help="YAML that changes what signals are worth.")
@memory_option
@format_option
def command(trace: str, weights_file: str | None, memory: Path, as_json: bool) -> None:
    """Score a goal's trace for training.

    TRACE is a goal's id, or a file written by `rbforge agent --debug-log`. The JSON report is an array with
    a row for each point that a step earned.
    """
    weights = read_weights(weights_file) if weights_file else Weights()
    if trace == "-" or os.path.exists(trace) or any(mark in trace for mark in "./\\"):
        goals = score_log(trace, weights, lambda text: warn(f"warning: {text}"))
    elif (workspace := Workspace(memory)).exists():
        goals = {trace: score(workspace.goals.events(trace), weights)}
    else:
        raise InputError(
            f"{trace} is not a file, and there is no memory file at {memory} to hold such a goal"
        )
    if as_json:
        say_json(
            [
                {"version": 1, "goal_id": goal, **point.to_dict(), "goal_total": total(points)}
                for goal, points in goals.items()
                for point in points
            ]
        )
        return
    for goal, points in goals.items():
        say(f"goal: {visible(goal)}")
        if points:
            rows = ((p.step, p.signal, f"{p.value:+.2f}", f"{p.weighted:+.4f}", p.why) for p in points)
            say_table(("STEP", "SIGNAL", "VALUE", "WEIGHTED", "WHY"), rows)
        say(f"total: {total(points):+.4f}")
