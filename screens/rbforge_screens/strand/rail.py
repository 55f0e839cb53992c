"""Finding the workspace's strands, and how the rail shows them."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from rbforge_core.strand.monitor import Overview, StrandFile, find_strands
from rbforge_screens.log_viewer.rail import RailFormat
from rbforge_screens.strand import words
from rbforge_widgets import tones
from rbforge_widgets.rows import Column
from rbforge_widgets.text import Text, dotted, safe

_LONGEST_NAME = 20
# Looking for strands may use this share of a core, however many there are.
_LISTING_SHARE = 0.005


class StrandFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self.next_listing = 0.0
        """The earliest monotonic time for the next routine listing."""

    def strands(self) -> list[StrandFile]:
        began = time.thread_time()
        strands = find_strands(self.path)
        self.next_listing = time.monotonic() + (time.thread_time() - began) / _LISTING_SHARE
        return strands

    def name_of(self, path: Path) -> str:
        """`path` as an address spells it: relative to the folder, if it is inside."""
        return str(path.relative_to(self.path) if path.is_relative_to(self.path) else path)

    def locate(self, target: str) -> Path:
        """Look in the folder, then in the working directory. ValueError if no file can have that name."""
        given = Path(os.path.expanduser(target))
        if b"\0" in os.fsencode(given):
            raise ValueError(target)
        path = self.path / given
        if not os.path.lexists(path) and os.path.lexists(given):
            path = given
        return Path(os.path.realpath(path.parent), path.name)


def as_listed(overview: Overview) -> StrandFile:
    name = overview.labels.get("agent") or overview.persona or overview.path.stem
    return StrandFile(overview.path, name, dict(overview.labels), overview.modified or 0, 0)


def _columns(strands: Sequence[StrandFile]) -> list[Column]:
    longest = max((safe(strand.name).cell_length for strand in strands), default=1)
    return [Column("", min(longest, _LONGEST_NAME)), Column()]


def _cells(strand: StrandFile) -> list[Text]:
    return [strand.name, safe(dotted(words.labels(strand.labels), strand.path.name), tones.QUIET)]


STRAND_RAIL = RailFormat[StrandFile](
    noun="strand",
    key=lambda strand: strand.path,
    columns=_columns,
    cells=_cells,
    age=lambda strand: words.ago(strand.modified) if strand.modified else "-",
    screen_rows_each=9,
    on_short_screen=True,
)
