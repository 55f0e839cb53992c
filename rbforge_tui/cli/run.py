"""`rbforge run`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rbforge_core.base.data import parse_json, read_data
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import read_text
from rbforge_core.base.limits import Limit
from rbforge_core.base.visible import visible
from rbforge_tui.cli.next_steps import pasteable
from rbforge_tui.cli.options import format_option, memory_option, name_argument
from rbforge_tui.cli.output import say, say_json, say_value, warn
from rbforge_tui.cli.signals import stopped_by_signals

if TYPE_CHECKING:
    from rbforge_core.tools.runs.records import Run


@click.command("run")
@name_argument
@click.option("--args", "inline", metavar="JSON", help="The arguments, as a JSON object.")
@click.option(
    "--args-file",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Read the arguments from a JSON or YAML file.",
)
@click.option(
    "--text", "texts", multiple=True, metavar="ARGUMENT=FILE", help="A file's text as one argument."
)
@click.option(
    "--batch",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Run once for each line of this JSONL file, or of stdin for -.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="How many runs (with --broker, chunks) go at once.  [default: from the cores or workers]",
)
@click.option(
    "--resume/--restart",
    default=None,
    help="Only continue an interrupted batch, or run all of it again.  [default: continue if there is one]",
)
@click.option("--broker", metavar="URL", help="Run on the workers of this Redis or Valkey.")
@click.option("--trial", is_flag=True, help="Try the newest version, even one that waits, with no grant.")
@click.option(
    "--rehearse",
    is_flag=True,
    help="Show what the newest version would do under the grant that it asks for. Nothing is made real.",
)
@click.option("--live-reads", is_flag=True, help="Let a rehearsal's GET and HEAD requests reach their hosts.")
@click.option("--timeout", type=float, metavar="SECONDS", help="How long it may take.")
@memory_option
@format_option
def command(
    name: str,
    inline: str | None,
    args_file: str | None,
    texts: tuple[str, ...],
    batch: str | None,
    jobs: int | None,
    resume: bool | None,
    broker: str | None,
    trial: bool,
    rehearse: bool,
    live_reads: bool,
    timeout: float | None,
    memory: Path,
    as_json: bool,
) -> None:
    """Run a tool in the sandbox.

    Prints the tool's result or, with --format json, all that run_forged_tool returns. A batch prints
    one such JSON line for each input line, in order.
    """
    if rehearse and (trial or batch is not None or broker is not None):
        raise click.UsageError("--rehearse cannot be combined with --trial, --batch or --broker.")
    if live_reads and not rehearse:
        raise click.UsageError("--live-reads is for --rehearse.")
    if batch is None and broker is None:
        from rbforge_core import sandbox

        # The fork server starts while the rest is imported.
        sandbox.warm(spare=False)
    from rbforge_core.tools.runs.running import Control
    from rbforge_core.workspace import Workspace

    workspace = Workspace(memory)
    if batch is not None:
        if inline is not None or args_file or texts:
            raise click.UsageError("With --batch, the arguments are the file's lines.")
        from rbforge_tui.cli import run_many

        ok = run_many.batch(workspace.registry, name, trial, batch, timeout, broker, jobs, resume)
        sys.exit(0 if ok else 1)
    if jobs or resume is not None:
        raise click.UsageError("--jobs, --resume and --restart are for --batch.")
    arguments = _arguments(inline, args_file, texts)
    if rehearse:
        call = partial(workspace.rehearse, name, arguments, live_reads=live_reads)
    else:
        call = partial(workspace.trial if trial else workspace.run, name, arguments)
    if broker is None:
        on_hold = partial(_say_held, click.get_current_context())
        # A run that is stopped in good order still gets the record of its changes.
        with stopped_by_signals() as cancel:
            run = call(Control(timeout, cancel=cancel, on_hold=on_hold))
    else:
        from rbforge_tui.cli import run_many

        run = run_many.on_a_worker(call, timeout, broker)
    if as_json:
        say_json(run.to_dict())
    else:
        _say_run(run)
        if run.staging:
            _say_rehearsed(run)
    sys.exit(0 if run.ok else 1)


def _arguments(inline: str | None, args_file: str | None, texts: tuple[str, ...]) -> dict[str, object]:
    if inline is not None and args_file:
        raise click.UsageError("Give --args or --args-file, not both.")
    arguments = read_data(args_file, Limit.ARGUMENTS) if args_file else parse_json(inline or "{}", "--args")
    if not isinstance(arguments, dict):
        raise InputError(f'{args_file or "--args"} must hold an object, such as {{"log": "..."}}')
    for text in texts:
        argument, _, path = text.partition("=")
        if not path:
            raise click.BadParameter("it takes ARGUMENT=FILE, such as log=build.log.", param_hint="--text")
        arguments[argument] = read_text(path, Limit.ARGUMENTS, lenient=True)
    return arguments


def _say_held(context: click.Context) -> None:
    # Worded only now, because `pasteable` imports the command that it names, which is slow.
    # A request is held on another thread, which has no click context of its own.
    with context.scope(cleanup=False):
        warn(pasteable("This call waits for a person. Allow it in Review, or see `rbforge review calls`."))


def _say_rehearsed(run: "Run") -> None:
    from rbforge_tui.cli.effects_text import effects_lines

    say(f"\nThis was a rehearsal (staging: {run.staging}), so none of it was made real.")
    say("\n".join(effects_lines(run, diffs=True)))


def _say_run(run: "Run") -> None:
    for printed in (run.stdout, run.stderr, run.traceback):
        if printed:
            warn(printed.rstrip("\n"))
    if run.notice:
        warn(f"note: {run.notice}")
    if run.changes and run.kind.needs_admission:
        from rbforge_tui.cli.effects_text import effects_summary

        warn(pasteable(f"{effects_summary(run)}; see `rbforge runs show {run.id}`"))
    if run.no_undo:
        warn(f"warning: this run cannot be undone: {visible(run.no_undo)}")
    if run.containment == "uncontained":
        warn("warning: this ran UNCONTAINED")
    if run.ok:
        say_value(run.result)
        return
    warn(f"{run.outcome}: {run.error}")
    if run.outcome == "not_admitted":
        warn(pasteable(f"To read it and decide, run `rbforge review show {run.name}`."))
    if run.outcome == "bad_arguments":
        warn(pasteable(f"`rbforge tools show {run.name}` lists its arguments, which --args takes as JSON."))
    if run.missing and run.kind.needs_admission:
        warn(pasteable(f"To amend its grant, open `rbforge review:{run.name}@{run.number}`."))
