"""`rbforge worker`."""

from pathlib import Path

import click

from rbforge_tui.cli.options import memory_option
from rbforge_tui.cli.output import warn


@click.command()
@click.option("--broker", required=True, metavar="URL", help="Redis or Valkey, as redis://HOST:PORT/DB.")
@click.option("--name", metavar="NAME", help="What the records call it.  [default: HOST-PID]")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="The most jobs at once.  [default: one for each core]",
)
@click.option("--read", multiple=True, metavar="PATH", help="Let approved tools read beneath this path.")
@click.option("--write", multiple=True, metavar="PATH", help="Let them write beneath this path.")
@click.option("--exec", "exec", multiple=True, metavar="PROGRAM", help="Let them start this program.")
@click.option("--host", "hosts", multiple=True, metavar="HOST|RULE", help="Let them reach this host.")
@click.option(
    "--secret", "secrets", multiple=True, metavar="NAME", help="Let them use this machine's secret."
)
@click.option("--section", "sections", multiple=True, metavar="PATH", help="Let them use this section.")
@click.option(
    "--workspace",
    "workspaces",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take goals in this folder and beneath it.  [default: only in the memory file's folder]",
)
@click.option("--no-goals", is_flag=True, help="Run tools only.")
@click.option("--allow-net", is_flag=True, help="Take goals that were given --allow-net.")
@click.option("--uncontained", is_flag=True, help="Take goals that were given --uncontained.")
@memory_option
def command(
    broker: str,
    name: str | None,
    concurrency: int | None,
    workspaces: tuple[Path, ...],
    no_goals: bool,
    allow_net: bool,
    uncontained: bool,
    memory: Path,
    **grant: tuple[str, ...],
) -> None:
    """Take runs, batches and goals from a broker.

    Jobs must be signed with $RBFORGE_WORKER_KEY. A tool gets what its approval grants, and is refused if
    that is more than these flags allow.
    """
    from rbforge_core.agent import Powers
    from rbforge_core.hosts.workers.broker import Broker
    from rbforge_core.hosts.workers.permissions import WorkerPermissions
    from rbforge_core.hosts.workers.working.worker import work

    if no_goals and workspaces:
        raise click.UsageError("Give --workspace or --no-goals, not both.")
    permissions = WorkerPermissions.of(
        grant, None if no_goals else memory, workspaces, Powers(allow_net, uncontained)
    )
    work(Broker.connect(broker, warn), permissions, name, concurrency, warn)
