"""`rbforge trace`: traces as text."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from rbforge_core.base.addresses import Address, parse_address
from rbforge_core.base.errors import InputError
from rbforge_core.traces import StepFilter, Trace, Traces, WhatIf, printing
from rbforge_core.traces.what_if import parse_setting
from rbforge_core.traces.wording import context_of, one_line
from rbforge_core.workspace import Workspace
from rbforge_tui.cli.effects_text import say_effects
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, say_table, warn

_NONE_YET = "no traces yet; `rbforge agent GOAL` records one, and so does Guardrails(trace=PATH)"


@click.group("trace")
def command() -> None:
    """List traces, and show their steps."""


@command.command("list")
@memory_option
@format_option
def list_traces(memory: Path, as_json: bool) -> None:
    """List the goals, conversations and trace files in the workspace, the last written first."""
    found = Workspace(memory).traces.recent()
    if as_json:
        say_json([trace.to_dict() for trace in found])
    elif found:
        rows = []
        for one in found:
            steps = "-" if one.steps is None else one.steps
            written, title = f"{one.updated_at[:19]}Z", one_line(one.title)[:60]
            rows.append((one.target, one.source, one.state or "-", steps, one.worker or "-", written, title))
        say_table(("TRACE", "KIND", "STATE", "STEPS", "WORKER", "WRITTEN", "TITLE"), rows)
    else:
        warn(_NONE_YET)


@command.command("show")
@click.argument("name", metavar="[TRACE]", required=False)
@click.option("--step", "number", type=int, metavar="N", help="Only this step, with all that it recorded.")
@click.option(
    "--filter",
    "terms",
    default="",
    metavar="TERMS",
    help="Only steps that match: intervention, tool:NAME or any text.",
)
@click.option(
    "--what-if", "changes", multiple=True, metavar="SETTING=VALUE", help="Replay under this setting."
)
@click.option("--brief", "detail", flag_value="brief", help="One line for each step.")
@click.option("--full", "detail", flag_value="full", help="Print whole replies, arguments and outputs.")
@memory_option
@format_option
def show(
    name: str | None,
    number: int | None,
    terms: str,
    changes: Sequence[str],
    detail: str | None,
    memory: Path,
    as_json: bool,
) -> None:
    """Show each step, and why the guardrails accepted or refused it. Nothing is run.

    TRACE is a goal's or conversation's id, a file, or an address such as trace:GOAL/4; by default the last
    written. The JSON report is an array with an object for each step or bad line.
    """
    traces = Workspace(memory).traces
    address = _address(traces, name)
    number = address.number if number is None else number
    trace = _read(traces, address.target)
    what_if = _replayed(trace, changes) if changes else None
    steps = ((row, trace.step(row)) for row in _rows(trace, number, terms))
    shown = ((step, context_of(trace, row, step, what_if)) for row, step in steps)
    links = (lambda _step: []) if number is None else traces.links
    if as_json:
        _say_array(printing.as_json(step, context, links(step)) for step, context in shown)
    else:
        say(printing.heading(trace))
        for step, context in shown:
            if detail == "brief":
                say(printing.row(step, context))
            else:
                say(printing.sheet(step, context, links(step), full=detail == "full" or number is not None))
                for run in traces.runs(step):
                    say_effects(run)
        say(printing.closing(trace, what_if))
    if bad := trace.overview().bad_lines:
        warn(f"warning: {bad:,} torn or foreign line{'s' * (bad != 1)}; `--filter bad` lists them")
    if what_if and what_if.problem:
        warn(f"warning: not all was replayed: {what_if.problem}")


def _address(traces: Traces, name: str | None) -> Address:
    if name is None:
        if not (found := traces.recent(1) or traces.recent()):
            raise InputError(_NONE_YET)
        return found[0].address
    if Path(name).exists():
        return Address("trace", str(Path(name).absolute()))
    if not (address := parse_address(name if name.startswith("trace:") else f"trace:{name}")):
        raise InputError("name a goal or a file; see `rbforge trace list`")
    return address


def _read(traces: Traces, target: str) -> Trace:
    trace = traces.open(target)
    trace.read_all()
    overview = trace.overview()
    if not overview.exists:
        raise InputError(f"{target} is neither a goal, a conversation nor a file; see `rbforge trace list`")
    if overview.problem:
        raise InputError(overview.problem)
    if overview.source == "file" and overview.bad_lines:
        first = trace.step(0)
        raise InputError(
            f"{target} is not a trace: no line of it is one's (line {first.line}: {first.verdict.reason})"
        )
    return trace


def _replayed(trace: Trace, changes: Sequence[str]) -> WhatIf:
    pairs = [change.partition("=") for change in changes]
    if not all(sign for _, sign, _ in pairs):
        raise InputError("--what-if takes SETTING=VALUE, such as max_retries=1")
    what_if = WhatIf(trace, {name.strip(): parse_setting(name.strip(), text) for name, _, text in pairs})
    while what_if.work():
        pass
    if not what_if.replayed:
        raise InputError(what_if.problem or "this trace holds no replies to replay")
    return what_if


def _rows(trace: Trace, number: int | None, terms: str) -> Sequence[int]:
    if number is not None:
        if (row := trace.row_of(number)) is None:
            raise InputError(f"there is no step {number}; the last is {trace.overview().steps}")
        return [row]
    search = StepFilter(trace, terms)
    while search.work():
        pass
    return search.rows


def _say_array(items: Iterator[object]) -> None:
    """An item a line, so that a long trace is never held whole."""
    opening = "["
    for item in items:
        print(opening, json.dumps(item), sep="\n", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")
