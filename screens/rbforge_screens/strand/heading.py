"""The rows that speak of the whole strand: whose it is, whether it is followed, how far it is verified."""

from collections.abc import Iterator

from textual.content import Content

from rbforge_core.strand.monitor import Change, Overview, StrandFile
from rbforge_screens.strand import words
from rbforge_screens.strand.scene import Scene, Upset
from rbforge_widgets import tones
from rbforge_widgets.charts import meter
from rbforge_widgets.line_widget import LineWidget
from rbforge_widgets.text import counted, dotted, safe, spread, styled

_PROGRESS_WIDTH = 10
_NOTICE = f"{tones.WARN} bold"
_UPSETS = {
    Change.TRUNCATED: ("TRUNCATED", "the file was cut short"),
    Change.REPLACED: ("REPLACED", "the file's content changed"),
    Change.REMOVED: ("REMOVED", "the file has gone"),
    Change.APPEARED: ("RECREATED", "the file is back"),
}


class Heading(LineWidget):
    """The strand's name, the verdict, and a row for each notice."""

    DEFAULT_CSS = "Heading { height: 0; }"

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[tuple[Content, Content]] = []

    def show(self, scene: Scene, strand: StrandFile, new_events: int | None) -> None:
        """`new_events` is None while following."""
        overview = scene.overview
        rows = [
            (_name(strand), _following(overview, new_events)),
            (_verdict(overview), safe(words.persona(overview), tones.QUIET)),
            *((notice, Content("")) for notice in _notices(scene)),
        ]
        if rows != self._rows:
            self._rows = rows
            self.styles.height = len(rows)
            self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if y >= len(self._rows):
            return Content("")
        left, right = self._rows[y]
        # Below the first row, what stands at the right is the one to give way.
        crowded = y and left.cell_length + right.cell_length + 4 > width
        return spread(left, "" if crowded else right, width - 2).pad_left(1)


def _name(strand: StrandFile) -> Content:
    about = dotted(strand.path.name, words.labels(strand.labels))
    return styled((strand.name, tones.STRONG), "  ", safe(about, tones.QUIET))


def _following(overview: Overview, new_events: int | None) -> Content:
    if new_events is not None:
        return dotted(("○ VIEW PAUSED", _NOTICE), counted(new_events, "new event") if new_events else None)
    last = (f"last {words.ago(overview.modified)} ago", tones.QUIET) if overview.modified else None
    return dotted(("● FOLLOWING", f"{tones.GOOD} bold"), last)


def _verdict(overview: Overview) -> Content:
    """The chain and the replay are separate claims, each with its own extent."""
    chain = f"chain ok to {overview.chain_to:,}"
    replay = f"replay ok to {overview.replay_to:,}"
    if broken := overview.broken:
        extents = (chain, replay if overview.replay_to else "not replayed") if overview.origin else ()
        return dotted(
            (f"✗ BROKEN at line {broken.line:,}", tones.ALARM), *extents, (broken.message, tones.BAD)
        )
    if not overview.origin:
        return safe("nothing to verify yet", tones.QUIET)
    if not overview.done:
        progress = styled(
            meter(overview.progress, 1, _PROGRESS_WIDTH), f" verifying {int(100 * overview.progress)}%"
        )
        return dotted(
            chain, "not replayed" if overview.unsupported and not overview.replay_to else replay, progress
        )
    if unsupported := overview.unsupported:
        rest = f"{replay}, the rest not replayed" if overview.replay_to else "not replayed"
        cause = (f"line {unsupported.line:,} uses {unsupported.message}", tones.QUIET)
        return dotted((f"✓ {chain}", tones.GOOD), (f"○ {rest}", tones.WARN), cause)
    return dotted((f"✓ {chain}", tones.GOOD), (f"✓ {replay}", tones.GOOD), _unfinished(overview))


def _unfinished(overview: Overview) -> Content | None:
    return safe("the last line is unfinished", tones.WARN) if overview.unfinished else None


def _notices(scene: Scene) -> Iterator[Content]:
    overview = scene.overview
    if (overview.broken or overview.unsupported) and (unfinished := _unfinished(overview)):
        yield unfinished
    if overview.status != "active":
        yield styled((f" STRAND {overview.status.upper()} ", f"{_NOTICE} reverse"), " ", scene.halt)
    if scene.upset:
        yield _upset(scene.upset)


def _upset(upset: Upset) -> Content:
    word, what = _UPSETS[upset.change]
    before = f"; it had {counted(upset.events_before, 'event')}" if upset.events_before else ""
    return styled((f" {word} ", f"{_NOTICE} reverse"), f" {words.ago(upset.at)} ago: {what}{before}")
