"""What is to be seen at a glance: the alert, and the selected event in a few rows."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from rbforge_core.strand.monitor import Detail, EventView
from rbforge_screens.strand import words
from rbforge_screens.strand.scene import Alert
from rbforge_widgets import tones
from rbforge_widgets.drawn import Drawn
from rbforge_widgets.lines import Line, labelled, wrap
from rbforge_widgets.text import Part, dotted, fit, safe, spread, styled

_LABEL = 8
_SPARK = 12
_PASSAGE_ROWS = 2
_WHY_ROWS = 2


class Banner(Drawn):
    """An alert stays up when the agent has moved on, as its habit may be active for a single event."""

    DEFAULT_CSS = f"Banner {{ height: {1 + _PASSAGE_ROWS}; background: $surface; }}"

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Alert, str, bool] | None = None
        self.display = False

    def show(self, alert: Alert | None, key: str, *, loud: bool) -> None:
        """`key` goes to the alert, and is empty when that is the selected event."""
        shown = (alert, key, loud) if alert else None
        if shown != self._shown:
            self._shown, self.display = shown, shown is not None
            self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if not self._shown:
            return Content("")
        alert, key, loud = self._shown
        tone = tones.BAD if alert.entry.row.alert else tones.WARN
        if y:
            return _clipped(_cause(alert, tone), width - 2, _PASSAGE_ROWS)[y - 1].pad_left(1)
        hint = styled((key, tones.STRONG if loud else tones.KEY), " go there") if key else ""
        title = safe(_title(alert, now=not key), tones.STRONG if loud else f"{tone} bold")
        row = spread(title, hint, width - 2).pad(1, 1)
        return row.stylize(f"{tone} reverse") if loud else row


class Summary(Drawn):
    """Stands in for the detail where there is no room for both it and the list."""

    DEFAULT_CSS = f"Summary {{ height: {4 + _WHY_ROWS}; }}"

    def __init__(self) -> None:
        super().__init__()
        self._view: EventView | None = None
        self._rows: tuple[int, list[Content]] = (0, [])

    def show(self, view: EventView | None) -> None:
        if view != self._view:
            self._view, self._rows = view, (0, [])
            self.refresh()

    def draw(self, y: int, width: int) -> Content:
        if self._rows[0] != width and self._view:
            lines = _summary(self._view)
            self._rows = (width, [row for line, rows in lines for row in _clipped(line, width - 2, rows)])
        rows = self._rows[1]
        return rows[y].pad_left(1) if y < len(rows) else Content("")


def headline(alert: Alert) -> str:
    """The alert in a few words, for the terminal's title."""
    return f"{', '.join(alert.habits)} is on" if alert.habits else "the security sense fired"


def _title(alert: Alert, *, now: bool) -> str:
    row, habits = alert.entry.row, ", ".join(alert.habits)
    what = [f"HABIT ON {habits}" if now else f"{habits} came on"] if habits else []
    fired = ["security sense FIRED"] if row.alert and (now or not habits) else []
    return "  ·  ".join([f"! event {row.n:,}" if now else f"! ALERT at event {row.n:,}", *what, *fired])


def _cause(alert: Alert, tone: str) -> Line:
    view = alert.view
    if view.passages:
        bar = Content.styled("│ ", tone)
        return Line(safe(" ".join(view.passages[0].text.split("\n"))), bar, bar)
    missing = ("no passage was kept", tones.QUIET) if view.row.alert else None
    return Line(dotted(view.detail.why if view.detail else None, missing), Content("  "))


def _summary(view: EventView) -> Iterator[tuple[Line, int]]:
    if not (detail := view.detail):
        yield _row("read", view.row.summary or ("nothing", tones.QUIET)), 2
        yield _row("stance", (view.note, tones.WARN)), 2
        yield _row("digests", ("stance ", tones.QUIET), view.stance.removeprefix("sha256:")), 1
        yield _row("", ("state  ", tones.QUIET), view.state.removeprefix("sha256:")), 1
        return
    traits = sorted(detail.traits, key=lambda of: of.level == of.previous)
    moods = [_named(of.id, words.mood_history(of, _SPARK), " ", of.level) for of in detail.moods]
    yield _row("sensed", _listed(_sensed(detail), "nothing")), 1
    yield _row("stance", dotted(*(_named(of.id, words.level(of)) for of in traits))), 1
    yield _row("mood", _listed(moods, "none")), 1
    yield _row("habits", _listed(list(words.habits(detail)), "none active")), 1
    yield _row("why", detail.why), _WHY_ROWS


def _sensed(detail: Detail) -> list[Content]:
    """The most telling first. Only that one has room for its history."""
    senses = sorted(detail.senses, key=lambda of: (of.raw is not True, not of.noticed))
    parts = [
        _named(of.id, "" if place else words.sense_history(of, _SPARK) + " ", words.reading(of))
        for place, of in enumerate(senses)
        if not place or of.raw is not None
    ]
    given = [of for of in detail.inputs if of.value]
    parts += [safe(of.id, tones.WARN) for of in given if of.value is True]
    return parts + [_named(of.id, words.spelled(of.value)) for of in given if of.value is not True]


def _row(label: str, *parts: Part) -> Line:
    return labelled(safe(label.upper(), tones.STRONG), *parts, width=_LABEL)


def _named(name: str, *parts: Part) -> Content:
    return styled((f"{name} ", tones.QUIET), *parts)


def _listed(parts: Sequence[Content], otherwise: str) -> Content:
    return dotted(*parts) if parts else safe(otherwise, tones.QUIET)


def _clipped(line: Line, width: int, count: int) -> list[Content]:
    """Exactly `count` rows, the last ending in an ellipsis if there was more."""
    if count == 1:
        return [fit(line.gutter + line.text, width)]
    rows = wrap(line, width)
    if len(rows) > count:
        rows[count - 1] = fit(rows[count - 1].truncate(width - 1) + "…", width)
    return [*rows, *[Content("")] * count][:count]
