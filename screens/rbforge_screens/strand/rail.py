"""The rail: every strand found, with its labels and age."""

from collections.abc import Sequence
from pathlib import Path

from rbforge_core.strand.monitor import Overview, StrandFile
from rbforge_screens.strand import words
from rbforge_widgets import tones
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, safe

_LONGEST_NAME = 24
_SCREEN_ROWS_EACH = 8


class Rail(RowList[StrandFile]):
    """Newest first when it is first filled. After that, arrivals join the top and nothing is reordered."""

    def __init__(self) -> None:
        super().__init__([], self._columns_of, key=lambda strand: strand.path)
        self.folder = Path()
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
        return self._arrange()

    def opened(self, overview: Overview) -> None:
        """The open strand is always listed, wherever it lies and even when it has gone."""
        path, labels = overview.path, dict(overview.labels)
        name = labels.get("agent") or overview.persona or path.stem
        strand = StrandFile(path, name, labels, overview.modified or 0, 0)
        if strand != self._open:
            self._open = strand
            self._arrange()
            self.select(path)

    def tick(self) -> None:
        ages = [
            _age(strand) for strand in self.items[max(0, self.index - self.page) : self.index + self.page]
        ]
        if ages != self._ages:
            self._ages = ages
            self.refresh()

    def fit_height(self) -> None:
        self.styles.height = max(1, min(len(self.items), self.app.size.height // _SCREEN_ROWS_EACH))

    def _arrange(self) -> list[StrandFile]:
        strands = self._found | ({self._open.path: self._open} if self._open else {})
        kept = [strands.pop(strand.path) for strand in self.items if strand.path in strands]
        arrived = list(strands.values())
        longest = max((safe(strand.name).cell_length for strand in (*arrived, *kept)), default=1)
        self.columns = [
            Column("", min(longest, _LONGEST_NAME)),
            Column(),
            Column(),
            Column("", 8, right=True),
        ]
        self.show([*arrived, *kept])
        self.display = bool(self.items)
        self.fit_height()
        return arrived

    def _columns_of(self, strand: StrandFile) -> list[Text]:
        others = {key: value for key, value in strand.labels.items() if key != "agent"}
        return [
            safe(strand.name, tones.STRONG),
            safe(self.name_of(strand.path), tones.QUIET),
            words.labels(others),
            safe(_age(strand), tones.QUIET),
        ]


def _age(strand: StrandFile) -> str:
    return f"{words.ago(strand.modified)} ago" if strand.modified else "no file"
