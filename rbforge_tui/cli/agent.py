"""`rbforge agent`: run a goal, resume one, or list them."""

import sys
from pathlib import Path
from typing import Any

import click

from rbforge_core import agent
from rbforge_core.agent import AutoCommit, Event, Goal, Goals, Observer, narrate
from rbforge_core.agent.payloads import ActionPayload, EndPayload, StartPayload, object_of, read_as
from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, say_table, warn
from rbforge_tui.cli.signals import stopped_by_signals


def _request_fields(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> Json | None:
    fields = {}
    for item in given:
        name, equals, value = item.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{item!r:.80} is not NAME=VALUE")
        try:
            fields[name] = parse_json(value, f"the request field {name}")
        except InputError:
            if value.startswith(("{", "[")):
                raise
            fields[name] = value
    return fields or None


@click.command()
@click.argument("words", nargs=-1, metavar="GOAL...")
@click.option("--list", "listing", is_flag=True, help="List the workspace's goals, newest first.")
@click.option("--resume", metavar="GOAL_ID", help="Carry on with a goal that was killed or stopped.")
@click.option("--cancel", metavar="GOAL_ID", help="Stop a goal, wherever it is running.")
@click.option(
    "--max-iterations",
    type=click.IntRange(1),
    metavar="N",
    help="The most steps, resumes included.  [default: 50]",
)
@click.option(
    "--model", metavar="NAME", help="The model.  [default: the config's, else $OPENAI_MODEL, else gpt-4o]"
)
@click.option("--base-url", metavar="URL", help="The model server, with /v1.  [default: $OPENAI_BASE_URL]")
@click.option("--stream/--no-stream", default=None, help="Have the server stream its replies.")
@click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The most tokens in one reply.")
@click.option(
    "--max-tokens-field",
    type=click.Choice(["max_completion_tokens", "max_tokens"]),
    help="What the server calls that limit.  [default: the one that it obeys]",
)
@click.option(
    "--request-field",
    "request_fields",
    multiple=True,
    callback=_request_fields,
    metavar="NAME=VALUE",
    help="Add a field to each request, such as reasoning_effort=low. VALUE is JSON or text. Repeatable.",
)
@click.option(
    "--result-budget", type=int, metavar="N", help="Cut a tool's result to N characters.  [default: 20000]"
)
@click.option(
    "--history-budget", type=int, metavar="N", help="Send N characters of earlier steps.  [default: 160000]"
)
@click.option("--exec-seconds", type=int, metavar="N", help="How long a command may run.  [default: 120]")
@click.option("--allow-net", is_flag=True, help="Let commands use the network, and offer the fetch tool.")
@click.option("--uncontained", is_flag=True, help="Run commands outside the sandbox, with all your power.")
@click.option("--tool-verbose/--no-tool-verbose", default=None, help="Print tools' inputs and outputs whole.")
@click.option("--debug-log", metavar="PATH", help="Append each event as JSON. {goal_id} is expanded.")
@click.option("--auto-commit/--no-auto-commit", default=None, help="Commit what each tool call changes.")
@click.option("--persona", metavar="FILE", help="The persona for the stance.  [default: the built-in one]")
@click.option("--seed", type=int, metavar="N", help="The persona's seed.")
@click.option(
    "--strand", metavar="FILE", help="Where to record stances.  [default: .probbit/agent/GOAL_ID.strand]"
)
@click.option("--stance/--no-stance", default=None, help="Keep a strand, and put its stance in the prompt.")
@click.option(
    "--state",
    type=click.Choice(["ledger", "memory"]),
    default="ledger",
    help="Where events are kept. A goal in memory cannot be listed or resumed.  [default: ledger]",
)
@click.option("--broker", metavar="URL", help="Run the goal on a worker of this Redis or Valkey.")
@memory_option
@format_option
def command(
    words: tuple[str, ...],
    listing: bool,
    resume: str | None,
    cancel: str | None,
    state: str,
    memory: Path,
    as_json: bool,
    **flags: Any,
) -> None:
    """Have the built-in agent work on a goal in the memory file's folder.

    It uses any OpenAI-compatible server, or an offline mock if none is set. Defaults come from
    .rx/config.toml. Exit 0 means that the goal is done.
    """
    if sum(map(bool, (words, listing, resume is not None, cancel is not None))) != 1:
        raise click.UsageError("Give a goal, or one of --list, --resume and --cancel.")
    if state == "memory" and not words:
        raise click.UsageError("--state memory is only for a new goal.")
    workspace = Workspace(memory)
    goals = workspace.goals_in_memory() if state == "memory" else workspace.goals
    if listing:
        _list(goals.recent(), as_json)
    elif cancel is not None:
        goal = goals.cancel(cancel)
        if as_json:
            say_json(goal.to_dict())
        else:
            say(f"{goal.goal_id}: {goal.reason or 'asked to stop'}")
    else:
        given = {name: value for name, value in flags.items() if value is not None}
        goal = _run(workspace, goals, " ".join(words), resume, given, as_json)
        _sum_up(goals, goal, as_json, resumable=state == "ledger")
        sys.exit(0 if goal.reason == "done" else 1)


def _run(
    workspace: Workspace,
    goals: Goals,
    text: str,
    resume: str | None,
    flags: dict[str, Any],
    as_json: bool,
) -> Goal:
    """Each flag is taken from `flags` where it is used; the rest are the goal's settings."""
    config = agent.read_config(workspace.folder, _warning)
    powers = agent.Powers(flags.pop("allow_net"), flags.pop("uncontained"))
    base_url, debug_log = flags.pop("base_url", None), flags.pop("debug_log", None)
    auto_commit = flags.pop("auto_commit", config.auto_commit)
    observers = [_progress(flags.pop("tool_verbose", config.tool_verbose), as_json)]
    broker, model, runner = flags.pop("broker", None), None, None
    settings = config.settings.changed(**flags)
    # First, so that a bad address or a missing extra leaves no goal behind.
    if broker is not None:
        from rbforge_core.hosts.workers.broker import Broker
        from rbforge_core.hosts.workers.submitting.goals import goal_runner
        from rbforge_core.hosts.workers.submitting.pool import WorkerPool

        runner, base_url = goal_runner(WorkerPool(Broker.connect(broker, warn), warn), base_url), None
    elif resume is None:
        model = agent.choose_model(settings, base_url, _warning, goal=text)
    goal_id = goals.create(text, settings).goal_id if resume is None else resume
    logs = []
    if path := debug_log or config.debug_log:
        logs.append(agent.DebugLog(path, workspace.path, goal_id, trusted=bool(debug_log)))
    if auto_commit:
        observers += _committer(workspace, [log.path for log in logs], powers.uncontained)
    if powers.uncontained:
        _warning("commands run uncontained: the agent can do all that you can, and approve its own tools")
    with stopped_by_signals() as cancel:
        return goals.run(
            goal_id,
            model,
            resume=resume is not None,
            changes=flags,
            observers=[*logs, *observers],
            cancel=cancel,
            powers=powers,
            base_url=base_url,
            warn=_warning,
            runner=runner,
        )


def _committer(workspace: Workspace, logs: list[Path], uncontained: bool) -> list[Observer]:
    try:
        return [AutoCommit(workspace.path, logs, uncontained=uncontained)]
    except RBForgeError as error:
        _warning(str(error))
        return []


def _progress(verbose: bool, as_json: bool) -> Observer:
    def show(event: Event) -> None:
        data = event.data
        if isinstance(data, ActionPayload) and data.name == "respond":
            write = warn if as_json else say
            write(str(object_of(data.arguments).get("message", "")))
        worker = data.worker if isinstance(data, StartPayload) else None
        for line in narrate(event, verbose=verbose):
            warn(f"{line} on worker {worker}" if worker else line)

    return show


def _sum_up(goals: Goals, goal: Goal, as_json: bool, resumable: bool) -> None:
    warnings = read_as(EndPayload, next(goals.events(goal.goal_id, goal.events)).payload).warnings
    if as_json:
        say_json(goal.to_dict() | {"warnings": warnings})
    else:
        say(f"{goal.reason}: {goal.details}")
    for warning in warnings:
        _warning(warning)
    if goal.reason != "done" and resumable:
        more = f" --max-iterations {goal.steps * 2}" if goal.reason == "max_iterations" else ""
        warn(f"to carry on: rbforge agent --resume {goal.goal_id}{more}")


def _list(goals: list[Goal], as_json: bool) -> None:
    if as_json:
        say_json([goal.to_dict() for goal in goals])
    elif goals:
        rows = [
            (goal.goal_id, f"{goal.created_at[:19]}Z", goal.reason or goal.status, goal.steps)
            for goal in goals
        ]
        say_table(("GOAL", "STARTED", "STATE", "STEPS"), rows)
    else:
        warn("no goals yet; start one with: rbforge agent GOAL")


def _warning(text: str) -> None:
    warn(f"warning: {text}")
