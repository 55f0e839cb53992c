"""`rbforge merge`."""

import sys
from pathlib import Path

import click

from rbforge_core.base.atomic import write_atomic
from rbforge_core.rbmem import Snapshot
from rbforge_core.rbmem.salvage import MergeSides
from rbforge_tui.cli.output import warn

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("merge")
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
def command(base: Path, ours: Path, theirs: Path) -> None:
    """Merge two memory files into OURS. Git calls this after `rbforge install git`.

    Exits 1 if both sides rewrote another program's section. Both versions of it are then kept.
    """
    from rbforge_core.tools.store.merging import merge

    merged = merge(MergeSides(*(Snapshot.parse(path.read_bytes()) for path in (base, ours, theirs))))
    write_atomic(ours, merged.snapshot.data)
    for note in merged.notes():
        warn(note)
    sys.exit(1 if merged.conflicts else 0)
