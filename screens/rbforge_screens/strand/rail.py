"""The rail: every strand found, with its labels and age."""

from collections.abc import Sequence
from pathlib import Path

from rbforge_core.strand.monitor import Overview, StrandFile
from rbforge_screens.strand import words
from rbforge_widgets import tones
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, dotted, safe

_LONGEST_NAME = 20
_SCREEN_ROWS_EACH = 9
_SHORT_SCREEN = 30


class Rail(RowList[StrandFile]):
    """Newest first when it is first filled. After that, arrivals join the top and nothing is reordered."""

    def __init__(self) -> None:
        super().__init__([], self._columns_of, key=lambda strand: strand.path)
        self.folder = Path()
        self.listed = False
        self._found: dict[Path, StrandFile] = {}
        self._open: StrandFile | None = None
        self._ages: list[str] = []
        self.display = False

    def name_of(self, path: Path) -> str:
        """`path` as an address spells it: from the workspace, if it lies there."""
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)

    def found(self, strands: Sequence[StrandFile]) -> list[StrandFile]:
        """Take in a listing, and return the strands that are new to the rail."""
        self._found = {strand.path: strand for strand in strands}
        known = {strand.path for strand in self.items}
        self._arrange(self.items if self.listed else ())
        self.listed = True
        return [strand for strand in strands if strand.path not in known]

    def opened(self, overview: Overview) -> None:
        """The open strand is always listed, wherever it lies and even when it has gone."""
        path, labels = overview.path, dict(overview.labels)
        name = labels.get("agent") or overview.persona or path.stem
        strand = StrandFile(path, name, labels, overview.modified or 0, 0)
        if strand != self._open:
            self._open = strand
            self._found.pop(path, None)
            self._arrange(self.items)
        if not self.selected or self.selected.path != path:
            self.select(path)

    def tick(self) -> None:
        near = self.items[max(0, self.index - self.page) : self.index + self.page]
        if (ages := list(map(_age, near))) != self._ages:
            self._ages = ages
            self.refresh()

    def fit_height(self) -> None:
        """On a short screen a lone strand is left to the heading, which says as much."""
        count, rows = len(self.items), self.app.size.height
        self.styles.height = max(1, min(count, rows // _SCREEN_ROWS_EACH))
        self.display = count > (rows < _SHORT_SCREEN)

    def _arrange(self, order: Sequence[StrandFile]) -> None:
        strands = ({self._open.path: self._open} if self._open else {}) | self._found
        kept = [strands.pop(strand.path) for strand in order if strand.path in strands]
        items = [*sorted(strands.values(), key=lambda strand: -strand.modified), *kept]
        longest = max((safe(strand.name).cell_length for strand in items), default=1)
        self.columns = [Column("", min(longest, _LONGEST_NAME)), Column(), Column("", 4, right=True)]
        self.show(items)
        self.fit_height()

    def _columns_of(self, strand: StrandFile) -> list[Text]:
        about = dotted(words.labels(strand.labels), strand.path.name)
        return [strand.name, safe(about, tones.QUIET), safe(_age(strand), tones.QUIET)]


def _age(strand: StrandFile) -> str:
    return words.ago(strand.modified) if strand.modified else "-"
