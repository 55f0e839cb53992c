"""`rbforge strand`: run a persona, and verify, explain, control and watch its strand."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from rbforge_core.base.errors import RBForgeError
from rbforge_core.strand.errors import error_object
from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, warn

_persona = click.argument("persona", required=False)
_strand = click.argument("strand")
_seed = click.option("--seed", type=int, help="The seed that varies the persona.  [default: its own]")
_head = click.option(
    "--head", metavar="HASH", help="A hash that you kept of the last line, to detect a cut strand."
)


def _labels(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _writer_options(function: Any) -> Any:
    for option in (
        click.option(
            "--checkpoint-every",
            type=click.IntRange(0),
            default=1000,
            metavar="N",
            help="Events between checkpoints, or 0 for none.  [default: 1000]",
        ),
        click.option(
            "--label",
            "labels",
            multiple=True,
            metavar="KEY=VALUE",
            callback=_labels,
            help="Record who writes the strand.",
        ),
        click.option("--strand", metavar="FILE", help="The strand to begin or continue."),
        click.option("--state", metavar="FILE", help="Where the state is kept between runs."),
        _seed,
        _persona,
    ):
        function = option(function)
    return function


@click.group()
def command() -> None:
    """Compute stances, and check the strands that record them.

    PERSONA is a YAML or JSON file. Leave it out for the default persona.
    """


@command.command("persona")
@_persona
def show_persona(persona: str | None) -> None:
    """Check a persona and print it as JSON; the default one is a start for your own."""
    from rbforge_core.strand import load_persona

    with _errors_as_json():
        say_json(load_persona(persona).document)


@command.command()
@_persona
@_seed
@click.option("--out", metavar="FILE", help="Write the state here instead of printing it.")
def init(persona: str | None, seed: int | None, out: str | None) -> None:
    """Make a persona's starting state."""
    from rbforge_core.strand import init_state
    from rbforge_core.strand.state_file import refuse_other_file, write_state

    with _errors_as_json():
        state = init_state(persona, seed)
        if out:
            refuse_other_file(out)
            write_state(out, state)
        else:
            _say_canonical(state)


@command.command()
@_writer_options
@click.option(
    "--clock",
    type=click.Choice(["real", "fixed"]),
    default="real",
    help="With fixed, time comes from each event's elapsed_hours.  [default: real]",
)
@click.option(
    "--events", default="-", metavar="FILE", help="One JSON event a line.  [default: standard input]"
)
def live(persona: str | None, events: str, **settings: Any) -> None:
    """Take events and print a stance for each.

    Exits 2 if any event was bad, and 4 if the strand is locked, paused or retired.
    """
    from rbforge_core.strand import load_persona
    from rbforge_core.strand.individual import Individual
    from rbforge_core.strand.live import stances

    refused = False
    with _errors_as_json():
        for number, result in stances(Individual(load_persona(persona), lock_wait=0.5, **settings), events):
            if isinstance(result, RBForgeError):
                refused = True
                warn(f"error: line {number}: {result}")
                result = error_object(result)
            _say_canonical(result)
    sys.exit(2 if refused else 0)


@command.command()
@_writer_options
@click.option(
    "--clock",
    type=click.Choice(["fixed", "real", "saved"]),
    default="fixed",
    help="How time between events is measured.  [default: fixed]",
)
@click.option("--name", help="The agent's name in the stance text.  [default: the persona's]")
def host(**settings: Any) -> None:
    """Serve a StanceHost as JSON lines on standard input and output."""
    from rbforge_core.hosts.pipe import replies
    from rbforge_core.strand import StanceHost

    with _errors_as_json():
        for reply in replies(StanceHost(**settings)):
            say_json(reply, one_line=True)


@command.command()
@_strand
@_head
@click.option("--from-checkpoint", is_flag=True, help="Trust the lines before the last checkpoint.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["json", "text"]),
    default="json",
    help="How to print the report.  [default: json]",
)
@memory_option
def verify(strand: str, head: str | None, from_checkpoint: bool, style: str, memory: Path) -> None:
    """Check a strand's hashes, replay its events, and check against the ledger that it was not cut.

    Exits 0 if verified, 1 if a line differs, and 5 if the chain is intact but cannot be replayed here.
    """
    from rbforge_core.agent.strand_heads import known_head
    from rbforge_core.strand.log.verify import describe, exit_code, held_to_ledger, verify

    with _errors_as_json():
        known = known_head(Path(strand), memory)
        verdict = held_to_ledger(verify(strand, head=head, from_checkpoint=from_checkpoint), strand, known)
    if style == "text":
        say(describe(verdict))
    else:
        _say_canonical(verdict)
        if not verdict["ok"]:
            warn(describe(verdict))
    sys.exit(exit_code(verdict))


@command.command()
@_strand
@_head
@format_option
@memory_option
def receipts(strand: str, head: str | None, as_json: bool, memory: Path) -> None:
    """List what was read and decided at each event. Exits 0 only if all of it replays."""
    from rbforge_core.agent.strand_heads import known_head
    from rbforge_core.strand.log.receipts import receipt_lines, receipts
    from rbforge_core.strand.log.verify import exit_code

    report = receipts(strand, head=head, known_head=known_head(Path(strand), memory))
    if as_json:
        say_json(report)
    else:
        say("\n".join(receipt_lines(report)))
    sys.exit(0 if report["all_match"] else exit_code(report["verify"]) or 5)


@command.command()
@_strand
@click.argument("action", type=click.Choice(["pause", "resume", "retire", "erase"]))
@click.option("--by", required=True, metavar="WHO", help="Who decided, as human[:id] or env[:id].")
@click.option("--reason", required=True, help="Why, in up to 500 characters.")
@click.option("--at", metavar="TIME", help="When, such as 2026-01-31T09:30:00Z.  [default: now]")
def control(strand: str, action: str, by: str, reason: str, at: str | None) -> None:
    """Pause, resume or retire a strand, or erase what it has learned."""
    from rbforge_core.strand import control

    with _errors_as_json():
        after = control(strand, action, by=by, reason=reason, at=at)
    _say_canonical(
        {
            "ok": True,
            "control": action,
            "status": after.status,
            "events": after.events,
            "last_line": after.head,
        }
    )


@command.command()
@click.argument("strand", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--once", is_flag=True, help="Verify, print the newest event and stop.")
@click.option("--follow", is_flag=True, help="Keep up with the strand. The default on a terminal.")
@click.option("--plain", is_flag=True, help="Print text instead of opening the workbench.")
@memory_option
def monitor(strand: Path, once: bool, follow: bool, plain: bool, memory: Path) -> None:
    """Watch a strand: what was sensed, which stance was taken, and why."""
    if once and follow:
        raise click.UsageError("give --once or --follow, not both")
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if on_terminal and not once and not plain:
        from rbforge_core.base.addresses import Address
        from rbforge_tui.app import launch

        launch(memory, address=Address("strand", str(strand.absolute())))
        return
    from rbforge_core.strand.monitor.printing import frames, one_frame

    if not follow:
        text, code = one_frame(strand)
        say(text)
        sys.exit(code)
    try:
        for text in frames(strand):
            say(f"{text}\n")
    except KeyboardInterrupt:
        return


@contextmanager
def _errors_as_json() -> Iterator[None]:
    """Programs read the error on stdout; the root command then says it on stderr and sets the exit code."""
    try:
        yield
    except RBForgeError as error:
        _say_canonical(error_object(error))
        raise


def _say_canonical(value: Any) -> None:
    """A pipe gets exactly the bytes that are hashed. A terminal gets the same value in plain ASCII."""
    from rbforge_core.strand.canonical import canon

    if sys.stdout.isatty():
        say_json(value, one_line=True)
    else:
        sys.stdout.buffer.write(f"{canon(value)}\n".encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
